"""A compiled step updates a variable."""

import tensorflow as tf

w = tf.Variable(tf.random.normal([4, 4]))
step = tf.function(lambda x: tf.reduce_sum(w.assign_sub(0.1 * tf.tanh(x @ w))), jit_compile=True)
for _ in range(3):
    print(step(tf.eye(4)))
