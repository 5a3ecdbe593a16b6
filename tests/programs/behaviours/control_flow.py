"""Loops and branches in a function, with a variable and random numbers inside."""

import tensorflow as tf

total = tf.Variable(0.0)


@tf.function
def walk(steps):
    path = tf.TensorArray(tf.float32, size=steps)
    for i in tf.range(steps):
        if tf.random.uniform([]) > 0.5:
            total.assign_add(tf.random.normal([]))
        path = path.write(i, total.read_value())
    return path.stack(), tf.map_fn(lambda x: x + tf.random.normal([]), tf.zeros([20]))


for steps in (3, 12):
    print(walk(tf.constant(steps)))
