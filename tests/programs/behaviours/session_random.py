"""Unseeded initialisers, dropout and samplers in a graph."""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
w = tf.get_variable("w", [4, 4])
outputs = [tf.nn.dropout(w, rate=0.5), tf.random_shuffle(tf.range(9)), tf.multinomial(w, 3)]
with tf.Session() as session:
    session.run(w.initializer)
    assert str(session.run(outputs)) != str(session.run(outputs))
