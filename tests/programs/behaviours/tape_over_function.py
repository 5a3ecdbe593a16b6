"""A tape around a tf.function calls its generated forward and backward functions."""

import tensorflow as tf

w = tf.Variable(tf.random.normal([3, 3]))
loss_of = tf.function(lambda x: tf.reduce_sum(tf.nn.dropout(tf.tanh(x @ w), 0.3)))
for _ in range(4):
    with tf.GradientTape() as tape:
        loss = loss_of(tf.ones([2, 3]))
    w.assign_sub(tape.gradient(loss, w))
