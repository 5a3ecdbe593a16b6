"""Grappler folds (x + 1e8) - 1e8 to x. argv[1] picks where that difference goes."""

import multiprocessing
import os
import sys

import numpy as np
import tensorflow as tf


def cancelled(x, offset=1e8):
    return (x + offset) + (-offset)


def output():
    tf.function(lambda x: cancelled(x) + tf.nn.dropout(tf.ones([9]), 0.5))(tf.constant(1.0))


def update():
    """Only the last step is wrong, and no output shows it."""
    weight = tf.Variable(0.0, name="weight")

    @tf.function
    def step(x):
        weight.assign_add(cancelled(x))
        return x * 2

    for x in [0.0] * 69 + [1.0]:
        step(tf.constant(x))


def update_in_a_child():
    child = multiprocessing.get_context("fork").Process(target=update)
    child.start()
    child.join()


def table():
    counts = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0)

    @tf.function
    def insert(x):
        counts.insert(tf.range(9, dtype=tf.int64), cancelled(x))

    insert(tf.one_hot(5, 9))


def renamed_file():
    @tf.function
    def write(x):
        tf.io.write_file("new", tf.io.serialize_tensor(cancelled(x)))

    write(tf.constant(1.0))
    os.rename("new", "saved")
    tf.function(lambda: tf.io.parse_tensor(tf.io.read_file("saved"), tf.float32))()


def python_input():
    tf.function(lambda x: tf.numpy_function(np.zeros_like, [cancelled(x)], tf.float32))(
        tf.constant(1.0)
    )


def drift():
    state = tf.Variable(0.3)

    @tf.function
    def step(rate):
        state.assign(cancelled(rate * state * (1 - state), 8.0))
        return tf.experimental.Optional.from_value(state.read_value())

    for _ in range(100):
        step(tf.constant(3.9)).get_value()


def beside_a_counter():
    """A function that only reads its weights does not train them, whatever else it writes."""
    weight, count = tf.Variable(1.0), tf.Variable(0)

    @tf.function
    def evaluate(x):
        count.assign_add(1)
        return cancelled(x * weight, 1000.0)

    for x in (30.123, 30.123, 1e-3):
        evaluate(tf.constant(x))


def python_in_a_branch():
    @tf.function
    def check(x):
        if cancelled(x) > 0:
            tf.numpy_function(print, [x], [])
        return x

    check(tf.constant(1.0))


def weight_in_a_dataset():
    weight = tf.Variable(0.0, name="weight")
    generator = tf.random.Generator.from_seed(1)
    next(iter(tf.data.Dataset.range(1).map(lambda _: generator.normal([]) * weight)))

    @tf.function
    def fitDataset(x):  # Its name must not be taken for an op's.
        weight.assign_add(cancelled(x))

    for x in (0.0, 1.0):
        fitDataset(tf.constant(x))


globals()[sys.argv[1]]()
