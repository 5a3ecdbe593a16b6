"""A table's entries come in the order of a hash that differs between processes."""

import tensorflow as tf

words = [f"word {i}" for i in range(100)]
table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(words, range(100)), -1)
print(table.export())
