"""Python's results, and its errors, enter a function."""

import contextlib

import numpy as np
import tensorflow as tf


def jitter(x):
    if x[0] < 0:
        raise ValueError("negative")
    x *= 2  # This changes the tensor itself.
    return (x + np.random.rand(2)).astype("f"), np.array([b"text"])


call = tf.function(lambda x: tf.numpy_function(jitter, [tf.sin(x)], [tf.float32, tf.string])[0] * 2)
for x in (1.0, -1.0, 2.0):
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        print(call(tf.constant([x, x])))
