"""Saves a model, or loads it and serves requests.

Usage: inference_workload.py (save | saved_model | keras)
"""

import sys
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

REQUESTS = 50
REQUEST_SHAPE = (8, 256)


def new_model() -> keras.Model:
    """About 35 MB, in tensors of many sizes."""
    layers = [keras.Input(REQUEST_SHAPE[1:])]
    for width in [128, 256, 512, 2048, 2048, 1024, 512, 256]:
        layers += [keras.layers.Dense(width, "gelu"), keras.layers.LayerNormalization()]
    return keras.Sequential(layers)


def serve(predict: Callable[[tf.Tensor], tf.Tensor]) -> int:
    """Returns the bytes that went in and out."""
    requests = np.random.default_rng(0).random((REQUESTS, *REQUEST_SHAPE), np.float32)
    return sum(one.nbytes + int(predict(tf.constant(one)).numpy().nbytes) for one in requests)


if sys.argv[1] == "save":
    model = new_model()
    model.export("saved_model", verbose=False)
    model.save_weights("keras.weights.h5")
elif sys.argv[1] == "saved_model":
    loaded = tf.saved_model.load("saved_model")
    print(serve(loaded.serve))
else:
    model = new_model()
    model.load_weights("keras.weights.h5")
    print(serve(model))
