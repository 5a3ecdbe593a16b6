"""Checkpoints that are written inside a call. Usage: passing_checkpoints.py LIBRARY

The planted op's id is 1 in small checkpoints, 2 and 3 in large ones that hold what no variable
keeps, and 4 in a large one of variables that keep their values.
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


swapped(SMALL, 1)
computed(SMALL, 1)
session(SMALL, 1)
swapped(LARGE, 2)
computed(LARGE, 3)
trained(LARGE, 4)
