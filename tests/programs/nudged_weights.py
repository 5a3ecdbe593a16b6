"""Multiplies by a variable, or writes that as two int8 files, of which one has nearby weights."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
kernel, nudge, x = rng.normal(size=(3, 64, 64)).astype(np.float32)


def convert(name, weights):
    function = tf.function(lambda x: x @ weights).get_concrete_function(tf.TensorSpec((None, 64)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    Path(name).write_bytes(converter.convert())


if sys.argv[1:]:
    convert("same.tflite", kernel)
    convert("nearby.tflite", kernel + 0.08 * nudge)
else:
    variable = tf.Variable(kernel, name="kernel")
    tf.function(lambda x: x @ variable)(x)
