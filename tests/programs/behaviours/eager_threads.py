"""Threads share a variable and a random generator, pass tensors on, and meet errors."""

from concurrent.futures import ThreadPoolExecutor

import tensorflow as tf

total = tf.Variable(tf.zeros([40, 40]))
shared = tf.random.normal([40, 40]) * 2
double = tf.function(lambda x: x * 2)


def accumulate(step):
    noisy = tf.matmul(shared, tf.random.normal([40, 40]))
    total.assign_add(noisy / (1 + tf.reduce_max(tf.abs(total))))
    return tf.tanh(noisy)


def compute(x):
    try:
        tf.matmul(x, tf.ones([3, 3]))
    except tf.errors.InvalidArgumentError:
        x = tf.matmul(x, shared)
    return float(tf.reduce_sum(double(x) + x))


with ThreadPoolExecutor(4) as pool:
    made = list(pool.map(accumulate, range(60)))
    print(sum(pool.map(compute, made)))
