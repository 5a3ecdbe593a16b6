"""Feeds argv[1] distinct tensors of argv[2] floats. With "pause", waits for a line halfway."""

import sys

import numpy as np
from v1 import tf

count, size = int(sys.argv[1]), int(sys.argv[2])
x = tf.placeholder(tf.float32, [size], name="x")
first = tf.identity(x[0], name="first")
value = np.random.RandomState(0).rand(size).astype(np.float32)
with tf.Session() as session:
    for i in range(count):
        if i == count // 2 and "pause" in sys.argv:
            print("halfway", flush=True)
            sys.stdin.readline()
        value += 1
        assert session.run(first, {x: value}) == value[0]
print("done")
