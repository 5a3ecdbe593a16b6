"""Updates a custom op's resource three times: eagerly, in a function, and in a Session.

Usage: tally.py LIBRARY [read]
"""

import sys

import tensorflow as tf

library = tf.load_op_library(sys.argv[1])
reads = sys.argv[2:] == ["read"]


def new_tally(name):
    return tf.raw_ops.StatsAggregatorHandleV2(shared_name=name)


@tf.function
def step(tally, x):
    library.tally_add(tally, x * x)
    return x + 1


first, second = new_tally("first"), new_tally("second")
library.tally_add(first, 2.0)
step(second, tf.constant(3.0))
if reads:
    print(library.tally_read(first), library.tally_read(second))

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    third = new_tally("third")
    tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([0], [5.0]), -1.0)
    session.run([tf.compat.v1.tables_initializer(), library.tally_add(third, 4.0)])
    session.run(library.tally_read(third) if reads else tf.square(3.0))
