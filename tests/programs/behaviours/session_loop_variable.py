"""A loop assigns a variable that is never fetched."""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
v = tf.Variable(1.0)


def body(i):
    with tf.control_dependencies([v.assign(tf.cast(i, tf.float32))]):
        return i + 1


loop = tf.while_loop(lambda i: i < 3, body, [0], parallel_iterations=1)
with tf.Session() as session:
    session.run(v.initializer)
    session.run(loop.op)
