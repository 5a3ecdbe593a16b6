"""A function that is inlined twice draws twice."""

import numpy as np
import tensorflow as tf

noise = tf.function(lambda: tf.random.normal([4]))
difference = tf.function(lambda: noise() - noise())
assert np.any(difference() != 0) and np.any(difference() != difference())
