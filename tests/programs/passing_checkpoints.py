"""Checkpoints that are written inside a call. Usage: passing_checkpoints.py LIBRARY

The planted op's id is 1 in small checkpoints, 2 and 3 in large ones that hold what no variable
keeps, and 4 in a large one of variables that keep their values. It is 5 and 6 in large ones
whose variables a later call overwrites.
"""

import sys

import tensorflow as tf

library = tf.load_op_library(sys.argv[1])
SMALL, LARGE = tf.fill([3], 2.5), tf.fill([1 << 18], 2.5)


def swapped(x, planted_id):
    variable = tf.Variable(tf.zeros_like(x))
    checkpoint = tf.train.Checkpoint(variable=variable)

    @tf.function
    def save(x):
        variable.assign(library.planted(x, planted_id))
        checkpoint.write("swapped")
        variable.assign(tf.zeros_like(x))

    save(x)


def save_tensor(x):
    save = tf.raw_ops.SaveV2(prefix="one", tensor_names=["x"], shape_and_slices=[""], tensors=[x])
    with tf.control_dependencies([save]):
        return tf.constant(True)


@tf.function
def computed(x, planted_id):
    return tf.function(save_tensor)(library.planted(x, planted_id))


def session(x, planted_id):
    values = x.numpy()
    with tf.Graph().as_default(), tf.compat.v1.Session() as runner:
        fed = tf.compat.v1.placeholder(tf.float32, [None])
        data = [library.planted(fed, planted_id)]
        runner.run(tf.raw_ops.Save(filename="old", tensor_names=["x"], data=data), {fed: values})


def trained(x, planted_id):
    variable = tf.Variable(tf.zeros_like(x))
    checkpoint = tf.train.Checkpoint(variable=variable)

    @tf.function
    def step(x):
        variable.assign_add(library.planted(x, planted_id))
        checkpoint.write("trained")
        # A small tensor that is computed says nothing against a large one that is only read.
        tensors = [variable.read_value(), variable[0] * 2]
        names = {"tensor_names": ["all", "first"], "shape_and_slices": ["", ""]}
        with tf.control_dependencies([tf.raw_ops.SaveV2(prefix="two", tensors=tensors, **names)]):
            return tf.constant(True)

    step(x)


def refreshed(x, planted_id):
    variable = tf.Variable(tf.zeros_like(x))
    refresh = tf.function(lambda ids: tf.size(variable.assign(library.planted(x, ids))))
    save = tf.function(lambda: tf.train.Checkpoint(variable=variable).write("refreshed"))
    for ids in (0, planted_id, 0):  # Snapshots follow the first and the last.
        refresh(tf.constant(ids))
        save()


def refreshed_in_session(x, planted_id):
    values = x.numpy()
    with tf.Graph().as_default(), tf.compat.v1.Session() as runner:
        variable = tf.Variable(tf.zeros_like(values))
        ids = tf.compat.v1.placeholder(tf.int32, [])
        refresh = variable.assign(library.planted(values, ids)).op
        saver = tf.compat.v1.train.Saver()
        runner.run(variable.initializer)
        for fed in (0, planted_id, 0):
            runner.run(refresh, {ids: fed})
            saver.save(runner, "./refreshed", write_meta_graph=False)


swapped(SMALL, 1)
computed(SMALL, 1)
session(SMALL, 1)
swapped(LARGE, 2)
computed(LARGE, 3)
trained(LARGE, 4)
refreshed(LARGE, 5)
refreshed_in_session(LARGE, 6)
