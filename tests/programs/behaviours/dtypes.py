"""Strings, complex numbers, empty, sparse and ragged tensors cross a function."""

import tensorflow as tf

echo = tf.function(
    lambda *values: tf.nest.map_structure(tf.identity, values, expand_composites=True)
)
print(
    echo(
        tf.constant([b"a\0b", b"", b"x" * 99]),
        tf.constant(1 + 2j),
        tf.zeros([0, 3]),
        tf.constant(1, tf.bfloat16),
    )
)
print(echo(tf.ragged.constant([[1], [2, 3]]), tf.sparse.from_dense([0.0, 2.0])))
