"""Multiplies by weights. Usage: nudged_weights.py convert|variable|constant|captured

`convert` writes that as two int8 files, of which one has weights a third of a step away.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
kernel, nudge, x = rng.normal(size=(3, 64, 64)).astype(np.float32)
gain = rng.uniform(0.8, 1.2, 64).astype(np.float32)


def convert(name, weights):
    function = tf.function(lambda x: x @ (gain[:, None] * weights))
    function = function.get_concrete_function(tf.TensorSpec((None, 64)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    Path(name).write_bytes(converter.convert())


if sys.argv[1] == "convert":
    convert("same.tflite", kernel)
    convert("nearby.tflite", kernel + 0.007 * nudge)
else:
    weights = {"variable": tf.Variable, "constant": np.array, "captured": tf.constant}[sys.argv[1]](
        kernel
    )
    tf.function(lambda x: (x * gain) @ weights)(x)
