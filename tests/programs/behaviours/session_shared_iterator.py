"""Threads take turns at one iterator, and at one seeded op."""

import concurrent.futures

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
element = tf.data.make_one_shot_iterator(tf.data.Dataset.range(99)).get_next()
factor = tf.placeholder(tf.int64)
result = [element * factor, tf.random_uniform([300, 300], seed=1)[0, 0]]
with tf.Session() as session, concurrent.futures.ThreadPoolExecutor(4) as pool:
    print(len(list(pool.map(lambda i: session.run(result, {factor: i}), range(80)))))
