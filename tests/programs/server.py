"""Answers requests, and now and then changes its weights.

Usage: server.py WAY REQUESTS [WIDTH [twice|at-once]]. With a width it waits for a line before and
after its requests, unless it is to answer at once, which it does on one thread.
"""

import sys
import threading

import numpy as np
import tensorflow as tf

way, requests = sys.argv[1], int(sys.argv[2])
width = int(sys.argv[3]) if sys.argv[3:] else 4
rng = np.random.default_rng(0)


def model(x, weight):
    return tf.reduce_sum(tf.tanh(x * weight))


def noisy(x, weight):
    shift = tf.numpy_function(lambda x: np.float32(np.random.rand()), [x], tf.float32)
    return model(x, weight) + tf.random.uniform([]) + shift


def seeded(x, weight):
    return model(x, weight) + tf.random.uniform([], seed=1)


compute = {"noisy": noisy, "seeded": seeded}.get(way, model)
if way in ("session", "callable"):
    tf.compat.v1.disable_eager_execution()
    weight = tf.Variable(1.0)
    fed = tf.compat.v1.placeholder(tf.float32, [None])
    result, growth = compute(fed, weight), weight.assign_add(0.25)
    session = tf.compat.v1.Session()
    session.run(weight.initializer)
    update = session.make_callable(growth)
    if way == "session":
        answer = session.make_callable(result, [fed])
    else:
        from tensorflow.core.protobuf.config_pb2 import CallableOptions

        answer = session._make_callable_from_options(
            CallableOptions(feed=[fed.name], fetch=[result.name])
        )
else:
    weight = tf.Variable(1.0)
    update = tf.function(lambda: weight.assign_add(0.25))
    function = (
        (lambda x: compute(x, weight))
        if way == "eager"
        else tf.function(lambda x: compute(x, weight))
    )

    def answer(x):
        return function(tf.constant(x)).numpy()


def serve(count):
    for _ in range(count):
        answer(rng.random(width, np.float32))


answer(np.ones(width, np.float32))
if width > 4 and "at-once" not in sys.argv:
    print("ready", flush=True)
    sys.stdin.readline()
    for _ in range(2 if "twice" in sys.argv else 1):
        serve(requests)
        print("done", flush=True)
        sys.stdin.readline()
    sys.exit()
for _ in range(4):
    count = 1 if "at-once" in sys.argv else 2
    threads = [threading.Thread(target=serve, args=(requests // 4 // count,)) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    update()
