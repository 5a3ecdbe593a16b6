"""Calls fail, one of them after it has changed a variable."""

import contextlib

import tensorflow as tf

v = tf.Variable(0)


@tf.function
def step(limit):
    tf.debugging.assert_less(v.assign_add(1), limit)
    return v.read_value()


for limit in (5, 0, 5):
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        print(step(tf.constant(limit)))
