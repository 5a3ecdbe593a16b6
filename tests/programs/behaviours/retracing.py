"""Functions and variables come and go."""

import tensorflow as tf

for size in range(1, 6):
    v = tf.Variable(tf.ones([size]))
    print(tf.function(lambda v=v: v.assign_add(v * 2))().numpy())
