"""The graph API, as the test programs import it on every TensorFlow."""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

__all__ = ["tf"]
