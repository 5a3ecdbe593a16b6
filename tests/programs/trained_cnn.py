"""Trains a small CNN to tell ten patterns apart, and writes it as a well-calibrated int8 model."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
labels = rng.integers(0, 10, 1200)
images = (rng.normal(size=(10, 12, 12, 3))[labels] + 3 * rng.normal(size=(1200, 12, 12, 3))).astype(
    np.float32
)
layers = keras.layers
model = keras.Sequential(
    [
        keras.Input((12, 12, 3), name="x"),
        layers.Conv2D(8, 3, 2),
        layers.BatchNormalization(momentum=0.8),
        layers.ReLU(),
        layers.DepthwiseConv2D(3, activation="relu6"),
        layers.Flatten(),
        layers.Dense(10, "softmax"),
    ]
)
model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
model.fit(images[:900], labels[:900], epochs=4, verbose=0)
model.export("saved_model", verbose=False)
np.save("x.npy", images[900:])

converter = tf.lite.TFLiteConverter.from_saved_model("saved_model")
converter.optimizations = [tf.lite.Optimize.DEFAULT]
converter.representative_dataset = lambda: ([image[None]] for image in images[:300])
Path("int8.tflite").write_bytes(converter.convert())
