"""A generator that starts from the system's entropy."""

import tensorflow as tf

generator = tf.random.Generator.from_non_deterministic_state()
draw = tf.function(lambda: generator.normal([3]))
print(draw(), draw(), generator.split(2)[1].uniform([2]))
