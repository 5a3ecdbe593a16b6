"""Asks for a GPU. With soft placement the CPU takes over, and a stock log does not say so."""

from v1 import tf

with tf.device("/device:GPU:1"):
    x = tf.placeholder(tf.float32, [2], name="x")
    y = tf.square(x, name="y")
with tf.Session(config=tf.ConfigProto(allow_soft_placement=True)) as session:
    session.run(y, {x: [2, 3]})
