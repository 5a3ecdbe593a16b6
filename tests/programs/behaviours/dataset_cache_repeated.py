"""A file cache is finished and read back within one call, whose folder is listed meanwhile."""

import tensorflow as tf

doubled = tf.data.Dataset.range(4).map(lambda x: x * 2)
assert list(doubled.cache("cache").repeat(2).as_numpy_iterator()) == [0, 2, 4, 6] * 2
