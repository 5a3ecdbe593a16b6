"""The time is part of a result."""

import tensorflow as tf

print(tf.function(lambda: tf.timestamp() * 2)(), tf.timestamp())
