"""A custom loop, whose forward and backward ops run eagerly."""

import numpy as np
import tensorflow as tf

w = tf.Variable(tf.random.normal([3, 1]))
x = np.random.rand(8, 3).astype("f")
for _ in range(5):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(x @ w - 1))
    w.assign_sub(0.1 * tape.gradient(loss, w))
print(float(loss))
