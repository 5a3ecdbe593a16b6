"""A Python generator feeds a prefetching dataset."""

import numpy as np
import tensorflow as tf

rows = tf.data.Dataset.from_generator(
    lambda: (np.random.rand(3) for _ in range(9)), output_signature=tf.TensorSpec([3])
)
total = tf.function(tf.reduce_sum)
for batch in rows.batch(4).prefetch(2):
    print(total(batch))
