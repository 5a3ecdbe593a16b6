"""Records blocks of itself, as a notebook would. Usage: notebook.py LIBRARY record|plain

Each block uses what was made, and has run, before it. It prints what it has computed.
"""

import contextlib
import sys

import keras
import numpy as np
import tensorflow as tf
import tfreplay

library = tf.load_op_library(sys.argv[1])
tf.no_gradient("Planted")
keras.utils.set_random_seed(0)


def block(name):
    return tfreplay.recording(name) if sys.argv[2] == "record" else contextlib.nullcontext()


def planted(x):
    return tf.reshape(library.planted(tf.reshape(x, [-1]), 1), tf.shape(x))


x, y = np.random.randn(16, 4).astype("f"), np.random.randn(16, 1).astype("f")
layers = [keras.layers.Dense(8, name="hidden"), keras.layers.Lambda(planted, output_shape=(8,))]
model = keras.Sequential([keras.Input([4]), *layers, keras.layers.Dropout(0.2)])
model.add(keras.layers.Dense(1))
model.layers[0].trainable = False
model.compile("adam", "mse")
dataset = tf.data.Dataset.from_tensor_slices((x, y)).shuffle(16, seed=1).batch(4)
model.fit(dataset, verbose=0, shuffle=False)
model.predict(x, verbose=0)
rows = iter(dataset)
next(rows)
words = keras.layers.TextVectorization(vocabulary=["a", "b"])
scores = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)
scores.insert(tf.constant([1], tf.int64), [2.0])
seeded = tf.function(lambda: tf.random.uniform([2], seed=3))
seeded()

with block("predict"):
    print(model.predict(x, verbose=0).sum())
with block("fit"):
    print(model.fit(dataset, epochs=2, verbose=0, shuffle=False).history)
with block("eager"):
    print(model(next(rows)[0]).numpy().sum())
with block("tables"):
    ids = words(["b a c"])
    scores.insert(ids[0, :1], planted(tf.ones(1)))
    print(scores.lookup(ids).numpy())
with block("seeded"):
    print(seeded().numpy())
print(model.predict(x, verbose=0).sum(), seeded().numpy())
