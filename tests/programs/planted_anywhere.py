"""Runs one Planted op in each of many places. Usage: planted_anywhere.py LIBRARY SEED

The seed picks the order of the places, the ops around each Planted op, and the sizes. The program
prints each place with its op's id. No place's result flows into another's.
"""

import functools
import random
import sys

import numpy as np
import tensorflow as tf

library = tf.load_op_library(sys.argv[1])
rng = random.Random(int(sys.argv[2]))
STEPS = [
    lambda x: x * 1.5,
    lambda x: x + tf.sin(x) / 2,
    tf.negative,
    lambda x: x[::-1],
    tf.identity,
]
barrier = tf.function(lambda: tf.constant(0))


def start(size=None):
    return tf.constant(np.linspace(1, 2, size or rng.choice([1, 7, 3000]), dtype="f"))


def chain(planted_id):
    """A few ops, one of which is the planted one."""
    steps = rng.choices(STEPS, k=rng.randrange(6))
    sound_steps = list(steps)
    steps.insert(rng.randint(0, len(steps)), lambda x: library.planted(x, planted_id))

    @tf.autograph.experimental.do_not_convert
    def run(x):
        for step in steps:
            x = step(x)
        return x

    run.expected = lambda x: functools.reduce(lambda y, step: step(y), sound_steps, x)
    return run


def read_by_python(run):
    run(start()).numpy()


def ignored(run):
    run(start())


def read_after_another_call(run):
    """Its only use in its own stretch hides the fault."""
    value = run(start(3000))
    tf.math.is_finite(value).numpy()
    barrier()
    value.numpy()


def used_after_another_call(run):
    value = run(start(3000))
    tf.math.is_finite(value).numpy()
    barrier()
    tf.reduce_max(value).numpy()


def passed_to_a_function(run):
    value = run(start())
    tf.math.is_finite(value).numpy()
    tf.function(tf.zeros_like)(value)


def in_a_py_function(run):
    def body(x):
        value = run(x)
        tf.math.is_finite(value).numpy()
        return value

    tf.function(lambda x: tf.py_function(body, [x], tf.float32))(start())


def returned_by_a_py_function(run):
    value = run(start(3000))
    tf.math.is_finite(value).numpy()
    tf.function(lambda: tf.py_function(lambda: value, [], tf.float32))()


def read_before_a_reset(run):
    total = tf.Variable(tf.zeros([3000]))
    total.assign_add(run(start(3000)))
    value = total.read_value()
    total.assign(start(3000))
    barrier()
    value.numpy()


def in_a_length(run):
    """Python reads only the length, and the tensor's one use hides the fault."""
    value = run(start(7))
    ones = tf.where(tf.abs(value - run.expected(start(7))) > 1e-3)
    tf.reduce_all(ones >= 0).numpy()
    len(ones)


def in_the_sizes_of_parts(run):
    """The same, where a long list gives the lengths. The first part never changes."""
    is_changed = tf.abs(run(start(40)) - run.expected(start(40))) > 1e-3
    sizes = 2 + tf.cast(is_changed, tf.int32) * ([0, 0] + [1, -1] * 19)
    len(tf.split(start(80), sizes)[2])


def in_a_function(run):
    tf.function(run)(start())


def in_a_map(run):
    rows = tf.data.Dataset.from_tensors(start()).repeat(3).map(run)
    list(rows.map(lambda x: x + tf.random.uniform([])))


def printed(run):
    @tf.function
    def show(x):
        tf.print(run(x))

    show(start())


def in_a_table(run):
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
    table.insert(tf.range(7, dtype=tf.int64), run(start(7)))


def in_a_late_update(run):
    weight = tf.Variable(tf.zeros([100_000]))
    for _ in range(rng.randrange(5, 14)):
        weight.assign_add(tf.ones([100_000]))
        barrier()
    weight.assign_add(run(start(100_000)))


def in_an_initial_value(run):
    held.append(tf.Variable(run(start())))


held = []
places = [read_by_python, ignored, read_after_another_call, used_after_another_call]
places += [passed_to_a_function, in_a_py_function, in_a_function, in_a_map, printed, in_a_table]
places += [in_a_late_update, in_an_initial_value, returned_by_a_py_function, read_before_a_reset]
places += [in_a_length, in_the_sizes_of_parts]
rng.shuffle(places)
for planted_id, place in enumerate(places):
    place(chain(planted_id))
    print(place.__name__, planted_id)
