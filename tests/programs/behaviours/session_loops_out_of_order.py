"""Random ops in nested loops whose iterations run last to first."""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()


def late_draw(delay):
    """Its kernel runs after a product that takes longer for a larger `delay`."""
    matrix = tf.fill([1 + 60 * delay] * 2, 1.0)
    with tf.control_dependencies([tf.matmul(matrix, matrix)]):
        return tf.random.uniform([])


def row(delay):
    return tf.map_fn(lambda more: late_draw(delay + more), tf.range(4, 0, -1), tf.float32)


table = tf.map_fn(row, tf.range(8, 0, -2), tf.float32)
with tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=8)) as session:
    for _ in range(10):
        print(session.run(table))
