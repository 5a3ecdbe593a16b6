"""Eager code inside a function, which itself reads a variable."""

import numpy as np
import tensorflow as tf

scale = tf.Variable(2.0)
inner = tf.function(lambda x: x * scale + tf.random.uniform([]))
call = tf.function(
    lambda x: tf.py_function(lambda y: inner(y) + np.random.rand(), [x + 1], tf.float32) * 3
)
print(call(tf.constant(1.0)), call(tf.constant(2.0)))
