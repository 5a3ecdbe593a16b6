"""Grappler folds (x + 1e8) - 1e8 to x. argv[1] picks where that difference goes."""

import sys

import numpy as np
import tensorflow as tf

ONE = tf.constant(1.0)


def cancelled(x, offset=1e8):
    return (x + offset) + (-offset)


def output():
    tf.function(lambda x: cancelled(x) + tf.nn.dropout(tf.ones([9]), 0.5))(ONE)


def update():
    """Only the last step is wrong, and no output shows it."""
    weight = tf.Variable(0.0, name="weight")

    @tf.function
    def step(x):
        weight.assign_add(cancelled(x))
        return x * 2

    for x in [0.0] * 69 + [1.0]:
        step(tf.constant(x))


def python_input():
    tf.function(lambda x: tf.numpy_function(np.zeros_like, [cancelled(x)], tf.float32))(ONE)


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


def shuffled_pipeline():
    """The dataset's own function differs."""
    for element in (
        tf.data.Dataset.from_tensor_slices([1.0, 2.0])
        .shuffle(2)
        .map(lambda x: tf.math.log(tf.nn.softmax([0.0, 200 * x])))
    ):
        print(element)


globals()[sys.argv[1]]()
