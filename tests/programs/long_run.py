"""Trains with dropout, shuffled batches and a table of counts, and prints each loss.

Usage: long_run.py eager|session STEPS [PAUSE...]. At each of the last it waits for a line.
"""

import sys

import numpy as np
import tensorflow as tf

ROWS = np.random.rand(64, 600).astype("f")


def batches():
    return tf.data.Dataset.from_tensor_slices(ROWS).shuffle(64).repeat().batch(4)


def loss_of(x, weights):
    noise = tf.random.normal([], seed=1)
    return tf.reduce_mean(tf.square(tf.nn.dropout(x, 0.1) @ weights - noise))


def eager():
    weights = tf.Variable(tf.random.normal([600, 1]) * 0.01)
    counts = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
    key = tf.constant([0], tf.int64)
    iterator = iter(batches())

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = loss_of(next(iterator), weights)
        weights.assign_sub(1e-3 * tape.gradient(loss, weights))
        count = counts.lookup(key) + 1
        counts.insert(key, count)
        return tf.experimental.Optional.from_value(loss + count[0])

    return lambda: step().get_value().numpy()


def session():
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    weights = v1.Variable(tf.random.normal([600, 1]) * 0.01, use_resource=True)
    count = v1.Variable(0, use_resource=False)
    loss = loss_of(v1.data.make_one_shot_iterator(batches()).get_next(), weights)
    train = v1.train.MomentumOptimizer(1e-3, 0.5).minimize(loss, count)
    running = v1.Session()
    running.run(v1.global_variables_initializer())
    return lambda: running.run([loss, train])[0]


step = globals()[sys.argv[1]]()
for index in range(int(sys.argv[2])):
    if str(index) in sys.argv[3:]:
        print("paused", flush=True)
        sys.stdin.readline()
    print(step())
