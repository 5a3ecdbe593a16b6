"""A function loops over a whole dataset."""

import tensorflow as tf

total = tf.Variable(0.0)


@tf.function
def epoch(dataset):
    for x in dataset:
        total.assign_add(tf.cast(x, tf.float32) * tf.random.uniform([]))
    return total.read_value()


print(epoch(tf.data.Dataset.range(9).shuffle(9)), epoch(tf.data.Dataset.range(5)))
