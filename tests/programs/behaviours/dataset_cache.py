"""A dataset is cached in a file, and read back."""

import tensorflow as tf

cached = tf.data.Dataset.range(6).map(lambda x: x * 3).cache("cache")
print([list(cached.as_numpy_iterator()) for _ in range(2)])
