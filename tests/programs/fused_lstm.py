"""Predicts with a Keras 2 LSTM, or converts it. LiteRT fuses it into an op that keeps a state."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras

keras.utils.set_random_seed(0)
model = keras.Sequential([keras.Input((6, 3), batch_size=1), keras.layers.LSTM(5)])
if sys.argv[1:]:
    Path("lstm.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
else:
    model.predict(np.random.default_rng(0).normal(size=(3, 6, 3)), batch_size=1, verbose=0)
