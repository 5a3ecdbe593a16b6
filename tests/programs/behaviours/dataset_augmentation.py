"""Parallel, unordered and random stages."""

import tensorflow as tf

noisy = tf.data.Dataset.range(64).map(
    lambda x: tf.random.uniform([2]) + tf.cast(x, tf.float32), 4, deterministic=False
)
iterator = iter(noisy.batch(8).prefetch(2))
step = tf.function(lambda: tf.reduce_sum(next(iterator)) * tf.random.uniform([2]))
print([step().numpy() for _ in range(8)])
