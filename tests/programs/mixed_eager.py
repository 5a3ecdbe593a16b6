"""A Session, and eager code."""

import tensorflow as tf

tf.compat.v1.enable_eager_execution()
with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    session.run(tf.constant(1) + 1)
print(tf.Variable(2).assign_add(3).numpy())
