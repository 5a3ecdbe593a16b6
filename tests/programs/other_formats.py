"""Saves small models in each format that people have."""

from pathlib import Path

import tensorflow as tf

model = tf.keras.Sequential([tf.keras.Input((2,)), tf.keras.layers.Dense(1)])
model.save("m.keras")
model.save("m.h5")
module = tf.Module()
module.double = tf.function(lambda x: 2 * x, input_signature=[tf.TensorSpec([1, 2], name="x")])
tf.saved_model.save(module, "saved", module.double)
Path("m.tflite").write_bytes(tf.lite.TFLiteConverter.from_saved_model("saved").convert())
module.fold = tf.function(lambda x: tf.reshape(x, [3]), input_signature=[tf.TensorSpec([None])])
tf.saved_model.save(module, "failing", module.fold)
