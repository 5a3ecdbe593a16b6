"""Only the first call takes the side of the branch that has enough ops for an XLA cluster."""

import tensorflow as tf


@tf.function
def branch(is_long, x):
    return tf.cond(is_long, lambda: tf.abs(tf.floor(tf.square(x + x) - x) * x), lambda: x)


for is_long in (True, False, False):
    print(branch(tf.constant(is_long), tf.constant([1.0, 2.0])))
