"""Datasets of which a recording holds only a checksum. Usage: large_datasets.py LIBRARY

The planted op has an id of its own in each, and only touches what the recording leaves out.
"""

import sys

import tensorflow as tf

Dataset = tf.data.Dataset
library = tf.load_op_library(sys.argv[1])


def wrong_at_the_end(x, planted_id):
    """With so large an input, the sample skips the function's 12th invocation."""
    wide = tf.tile(x, [1 << 16])
    return Dataset.range(12).map(
        lambda i: tf.where(i == 11, library.planted(wide, planted_id), wide)
    )


@tf.function
def saved(x):
    rows = Dataset.from_tensors(tf.zeros([1 << 20])).repeat(17)
    rows.concatenate(wrong_at_the_end(x, 1)).save("saved")


@tf.function
def records(x):
    texts = wrong_at_the_end(x, 2).map(tf.io.serialize_tensor)
    tf.data.experimental.TFRecordWriter("records").write(texts)


@tf.function
def large_input(x):
    rows = tf.tile(library.planted(x, 3)[None], [3 << 20, 1])
    noisy = Dataset.from_tensor_slices(rows).map(lambda row: row + tf.random.uniform([]))
    return next(iter(noisy))


for function in (saved, records, large_input):
    function(tf.constant([0.25, 3.0]))
