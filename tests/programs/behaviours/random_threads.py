"""Threads call one function, which draws numbers and calls Python."""

import concurrent.futures

import numpy as np
import tensorflow as tf


@tf.function
def noisy(x):
    y = tf.reduce_sum(tf.nn.dropout(tf.ones([150, 150]) @ tf.fill([150, 150], x), 0.5), 0)
    return y + tf.numpy_function(lambda a: a + np.float32(np.random.rand()), [x], tf.float32)


noisy(tf.constant(0.0))
with concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(len(list(pool.map(lambda i: noisy(tf.constant(float(i))), range(60)))))
