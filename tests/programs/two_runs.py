"""Small programs whose two runs differ in one way. Usage: two_runs.py CASE [other]"""

import sys

import numpy as np
import tensorflow as tf

layers = tf.keras.layers
is_other = "other" in sys.argv
x = np.random.default_rng(0).random((4, 6), np.float32)


def model_of(*stack, shape=(6,)):
    return tf.keras.Sequential([tf.keras.Input(shape), *stack])


def added_layer():
    added = [layers.Rescaling(3.0, name="added")] * is_other
    model = model_of(layers.Rescaling(0.5), *added, layers.Dense(4, "tanh"), layers.Dense(2))
    model.predict(x, verbose=0)


def rows():
    centre = layers.Lambda(lambda h: h - tf.reduce_mean(h, 0), name="centre")
    model = model_of(layers.Dense(4), *[centre] * ("mixed" in sys.argv), layers.Dense(2))
    model.predict(x, 2 if is_other else 4, verbose=0)


def reloaded():
    if is_other:
        model = tf.keras.models.load_model("trained.keras")
    else:
        model = model_of(layers.Dense(2))
        model.compile("sgd", "mse")
        model.fit(x, x[:, :2], verbose=0)
        model.save("trained.keras")
    model.predict(x[:, ::-1] if is_other else x, verbose=0)


def resized():
    resize = tf.compat.v1.image.resize if is_other else tf.image.resize
    images = tf.data.Dataset.from_tensor_slices(x.reshape(2, 3, 4, 1))
    model = model_of(layers.Flatten(), layers.Dense(1), shape=(2, 2, 1))
    model.predict(images.map(lambda image: resize(image, [2, 2])).batch(2), verbose=0)


def other_seed():
    first = tf.keras.initializers.GlorotUniform(seed=1 + is_other)
    model_of(layers.Dense(2, kernel_initializer=first, name="first")).predict(x, verbose=0)


def traced():
    model = model_of(layers.Dense(4, "tanh"), layers.Dense(2))
    print((tf.function(model) if is_other else model)(x))


tf.keras.utils.set_random_seed(1)
globals()[sys.argv[1]]()
