"""In asynchronous mode an op's error comes late, and stops later ops until it is cleared."""

import tensorflow as tf

tf.config.experimental.set_synchronous_execution(False)
numbers = iter(tf.data.Dataset.range(3, output_type=tf.float32))
total = tf.Variable(1.0)
step = tf.function(lambda: total.assign_add(next(numbers)))


def clearing(work):
    try:
        with tf.experimental.async_scope():
            work()
    except tf.errors.OpError as error:
        tf.experimental.async_clear_error()
        return type(error)
    return None


assert clearing(lambda: [step() * 2 for _ in range(6)]) is tf.errors.OutOfRangeError
assert (
    clearing(lambda: tf.sin(tf.gather(tf.ones([2]), 5)).numpy()) is tf.errors.InvalidArgumentError
)
total.assign_add(tf.random.uniform([]))
assert 4 <= float(total) < 5
