"""A shuffled dataset behind a string handle, and a generator."""

import contextlib

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
shuffled = tf.data.make_initializable_iterator(tf.data.Dataset.range(9).shuffle(9))
generated = tf.data.make_one_shot_iterator(
    tf.data.Dataset.from_generator(lambda: iter(np.random.rand(3)), tf.float64)
)
handle = tf.placeholder(tf.string, [])
both = [
    tf.data.Iterator.from_string_handle(handle, tf.int64).get_next() * 2,
    generated.get_next() * 2,
]
with tf.Session() as session:
    session.run(shuffled.initializer)
    name = session.run(shuffled.string_handle())
    with contextlib.suppress(tf.errors.OutOfRangeError):
        while True:
            print(session.run(both, {handle: name}))
