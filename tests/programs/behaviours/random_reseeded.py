"""Setting the seed again restarts the sequence."""

import tensorflow as tf

draw = tf.function(lambda: tf.random.uniform([2]))
for _ in range(2):
    tf.random.set_seed(3)
    print(tf.random.uniform([2]), tf.random.uniform([2]), draw(), draw())
