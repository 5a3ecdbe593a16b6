"""Only one side of the branch has enough ops for an XLA cluster, and only the first call takes it."""

import tensorflow as tf


@tf.function
def branch(is_long, x):
    return tf.cond(is_long, lambda: tf.abs(tf.floor(tf.square(x + x) - x) * x), lambda: x)


for is_long in (True, False, False):
    print(branch(tf.constant(is_long), tf.constant([1.0, 2.0])))
