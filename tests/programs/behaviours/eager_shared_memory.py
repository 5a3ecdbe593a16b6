"""Freeing a buffer from DLPack takes Python's lock, which another thread holds as it makes tensors.

A variable is also written through a second handle, while an earlier value of it is still held.
"""

import threading

import numpy as np
import tensorflow as tf

SIZE = 20_000
variable, done = tf.Variable(tf.zeros([SIZE])), threading.Event()


def make_tensors():
    while not done.is_set():
        tf.constant([1.0, 2.0])
        sum(range(3000))


def aligned(value):
    padded = np.full(SIZE + 16, value, "f")
    return padded[-padded.ctypes.data % 64 // 4 :][:SIZE]


thread = threading.Thread(target=make_tensors)
thread.start()
for step in range(60):
    variable.assign(tf.experimental.dlpack.from_dlpack(aligned(step).__dlpack__()))
done.set()
thread.join()

alias, before = tf.raw_ops.Identity(input=variable.handle), variable.read_value()
tf.raw_ops.AssignAddVariableOp(resource=alias, value=tf.ones([SIZE]))
variable.assign_add(before)
assert variable.numpy()[0] == 59 + 1 + 59
