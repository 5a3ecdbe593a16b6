"""A py_func runs in a loop whose iterations may overlap."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
x = tf.placeholder(tf.float64, [None])
y = tf.map_fn(
    lambda a: tf.reshape(tf.py_func(lambda b: b + np.random.rand(), [a], tf.float64), []), x * 2
)
with tf.Session() as session:
    print(session.run(y, {x: np.arange(30)}), session.run(y, {x: [1]}))
