"""Trains, with a last update that only Grappler gets right, and then ends as argv[2] says.

argv[1] is "eager" or "session".
"""

import os
import signal
import sys
import time

import tensorflow as tf

api, ending = sys.argv[1:]


def make_step():
    def update(x):
        weight.assign_add((x + 1e8) + (-1e8))
        return x * 2

    if api == "eager":
        weight = tf.Variable(0.0, name="weight")
        function = tf.function(update)
        return lambda value: function(tf.constant(value))
    tf.compat.v1.disable_eager_execution()
    weight = tf.Variable(0.0, name="weight")
    x = tf.compat.v1.placeholder(tf.float32, [])
    doubled = tf.function(update)(x)
    session = tf.compat.v1.Session()
    session.run(weight.initializer)
    return lambda value: session.run(doubled, {x: value})


def clean_up_and_die(number, _):
    print("cleaned up", flush=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


step = make_step()
for value in [0.0] * 69 + [1.0]:
    step(value)
if ending == "handler":
    signal.signal(signal.SIGTERM, clean_up_and_die)
print("trained", flush=True)
if ending == "exec":
    os.execvp("true", ["true"])
elif ending == "suicide":
    os.kill(os.getpid(), signal.SIGTERM)
elif ending == "interrupt":
    raise KeyboardInterrupt
elif ending == "busy":
    while True:
        step(0.0)
else:
    time.sleep(100)
print("went on", flush=True)
