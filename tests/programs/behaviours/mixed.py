"""A Session and eager code take turns."""

import tensorflow as tf

v = tf.Variable(tf.random.normal([2]))
with tf.Graph().as_default():
    x = tf.compat.v1.placeholder(tf.float32)
    y = x * tf.random.uniform([2])
    session = tf.compat.v1.Session()
for _ in range(3):
    print(v.assign_add(session.run(y, {x: v.numpy()})))
