"""Trains for 40 steps, which return nothing of the weights. Without Grappler, step 21 and those
after it update them differently.

argv[1] is "add" or "assign", for how a step writes the weights. argv[2] is "finish" or "kill".
"""

import os
import signal
import sys

import tensorflow as tf

weights = tf.Variable(tf.zeros([100_000]), name="weights")  # Too large to read after each step.
write = weights.assign_add if sys.argv[1] == "add" else weights.assign


@tf.function
def step(x):
    write(tf.fill([100_000], (x + 1e8) + (-1e8)))
    return x * 2


for number in range(1, 41):
    step(tf.constant(float(number >= 21)))
if sys.argv[2] == "kill":
    os.kill(os.getpid(), signal.SIGKILL)
