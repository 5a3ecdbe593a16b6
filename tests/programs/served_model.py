"""A Keras model with two inputs and two outputs is trained and used. Usage: served_model.py WAY

The way `convert` writes it to files. The others call it, each in its own way.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

keras.utils.set_random_seed(0)
rng = np.random.default_rng(0)
left, right = rng.normal(size=(2, 24, 6)).astype(np.float32)
specs = [tf.TensorSpec((None, 6), name=name) for name in ("left", "right")]


def make_model():
    inputs = [keras.Input((6,), name=spec.name) for spec in specs]
    hidden = keras.layers.Dense(8, "tanh", name="hidden")(inputs[0] - 2 * inputs[1])
    return keras.Model(inputs, [keras.layers.Dense(3, name=name)(hidden) for name in ("a", "b")])


model, rival = make_model(), make_model()


def write_onnx(path):
    import tf2onnx

    tf2onnx.convert.from_function(tf.function(lambda *x: model(list(x))), specs, output_path=path)


def convert():
    write_onnx("model.onnx")
    function = tf.function(lambda *x: model(list(x))).get_concrete_function(*specs)
    unfrozen = tf.lite.TFLiteConverter.from_concrete_functions([function], model)
    Path("unfrozen.tflite").write_bytes(unfrozen.convert())
    Path("model.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())


def predict():
    model.predict([left, right], batch_size=10, verbose=0)
    rival.predict([left, right], verbose=0)


def function():
    @tf.function
    def serve(left, right):
        return model([left, right])

    for rows in (1, 5, 5):
        serve(left[:rows], right[:rows])


def eager():
    for row in range(3):
        print([one.numpy() for one in model([left[row : row + 1], right[row : row + 1]])])


def trained_on():
    function()
    model.train_on_batch([left, right], [left[:, :3], right[:, :3]])


def renamed():
    """Its outputs have no layers' names."""
    tf.function(lambda left, right: [one + 0 for one in model([left, right])])(left, right)


def scaled():
    print([(2 * one).numpy() for one in model([left, right])])


if sys.argv[1] == "convert":
    write_onnx("untrained.onnx")
model.predict([left, right], verbose=0)
model.compile("sgd", "mse")
model.train_on_batch([left, right], [left[:, :3], right[:, :3]])
globals()[sys.argv[1]]()
