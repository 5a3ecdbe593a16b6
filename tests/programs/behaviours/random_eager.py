"""Unseeded samplers, one op at a time."""

import tensorflow as tf

print(tf.random.uniform([3]), tf.random.uniform([3]), tf.random.truncated_normal([3]))
print(tf.random.shuffle(tf.range(9)), tf.random.categorical([[0.0, 1.0]], 9))
print(tf.random.gamma([3], 2.0), tf.random.poisson([3], 9.0))
print(tf.random.log_uniform_candidate_sampler([[1]], 1, 5, True, 99))
