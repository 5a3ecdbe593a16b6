"""Eager ops read and update a variable."""

import tensorflow as tf

v = tf.Variable([1.0, 2.0])
for step in range(5):
    v.assign_add(tf.sin(v) * step)
print(v.numpy())
