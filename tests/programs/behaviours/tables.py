"""A static table, and a mutable one."""

import tensorflow as tf

static = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [1, 2]), -1)
mutable = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 0)


@tf.function
def count(keys):
    mutable.insert(keys, mutable.lookup(keys) + static.lookup(keys))


for keys in (["a"], ["a", "b"], ["c"]):
    count(tf.constant(keys))
print(mutable.lookup(tf.constant(["a", "b", "c"])))
