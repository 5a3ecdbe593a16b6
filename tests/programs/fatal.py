"""Finishes three runs, and then dies or hangs. argv[1] says how."""

import os
import signal
import sys
import threading

from v1 import tf

x = tf.placeholder(tf.float32, [], name="x")
double = tf.multiply(x, 2, name="double")
blocked = tf.FIFOQueue(1, tf.float32, shapes=[]).dequeue(name="blocked")
abort = tf.raw_ops.Abort(error_msg="planned", name="abort")

session = tf.Session()
for i in range(3):
    session.run(double, {x: i})
if sys.argv[1] == "abort":
    session.run(abort)
if sys.argv[1] == "kill":
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGKILL]).start()
print("blocking", flush=True)
session.run(blocked)
