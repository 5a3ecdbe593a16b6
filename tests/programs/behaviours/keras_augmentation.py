"""A random layer in the dataset keeps its state in a variable."""

import keras
import numpy as np
import tensorflow as tf

flip = keras.layers.RandomFlip()
images = tf.data.Dataset.from_tensor_slices(np.random.rand(12, 4, 4, 1).astype("f")).batch(4)
model = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(1)])
model.compile("sgd", "mse")
print(
    model.fit(images.map(lambda x: (flip(x), tf.ones(4))).prefetch(2), epochs=2, verbose=0).history
)
