"""A compiled function draws numbers."""

import tensorflow as tf

draw = tf.function(lambda: tf.random.uniform([3]), jit_compile=True)
print(draw(), draw())
