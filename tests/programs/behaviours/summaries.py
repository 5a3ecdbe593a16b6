"""Summaries are written to an event file."""

import tensorflow as tf

v = tf.Variable(1.0)
with tf.summary.create_file_writer("logs").as_default():
    for step in range(3):
        tf.summary.write("v", v.assign_add(1.0), step)
    tf.summary.flush()
