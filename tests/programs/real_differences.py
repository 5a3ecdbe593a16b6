"""Graphs whose results really differ between versions or settings. argv[1] picks one."""

import sys

import numpy as np
from v1 import tf


def conv_on_nan(x):
    kernel, bias = tf.ones([1, 1, 1, 1]), tf.ones([1])
    return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, [1, 1, 1, 1], "SAME"), bias))


CASES = {
    "cholesky": (tf.linalg.cholesky, np.array([[1, 2], [2, 1]], np.float32)),
    "max_of_nan": (tf.reduce_max, np.array([1, np.nan, 2], np.float32)),
    "integer_mean": (tf.reduce_mean, np.array([2**30, 2**30], np.int32)),
    "log_softmax": (lambda x: tf.log(tf.nn.softmax(x)), np.array([[0, 200]], np.float32)),
    "cancellation": (lambda x: (x + 1e8) + (-1e8), np.array(1, np.float32)),
    "conv_on_nan": (conv_on_nan, np.full([1, 2, 2, 1], np.nan, np.float32)),
}

build, value = CASES[sys.argv[1]]
fed = tf.placeholder(value.dtype, value.shape, name="fed")
result = tf.identity(build(fed), name="result")
config = tf.ConfigProto()
config.graph_options.rewrite_options.disable_meta_optimizer = "grappler=off" in sys.argv
with tf.Session(config=config) as session:
    try:
        print(session.run(result, {fed: value}).ravel()[0])
    except tf.errors.InvalidArgumentError:
        print("error")
