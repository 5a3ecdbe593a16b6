"""Fetches summaries of a value that Grappler changes by about 1e-7, or with "large" by 0.3."""

import sys

from v1 import tf

offset = 1e8 if "large" in sys.argv else 8.0
x = tf.placeholder(tf.float32, [], name="x")
loss = (x + offset) + (-offset)
merged = tf.summary.merge(
    [tf.summary.scalar("loss", loss), tf.summary.histogram("spread", loss * [1, 2, 3])]
)
with tf.Session() as session:
    session.run(merged, {x: 0.3})
