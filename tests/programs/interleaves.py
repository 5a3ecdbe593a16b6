"""Two interleaves. The order of the first depends on the number of cores."""

import tensorflow as tf

for length in (None, 2):
    numbers = tf.data.Dataset.range(4).interleave(
        lambda i: tf.data.Dataset.range(10 * i, 10 * i + 3), cycle_length=length
    )
    print(list(numbers.as_numpy_iterator()))
