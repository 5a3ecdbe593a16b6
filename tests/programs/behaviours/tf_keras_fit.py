"""Keras 2, whose dropout is a stateful op, with a recurrent layer."""

import numpy as np
import tf_keras

x, y = np.random.randint(9, size=(24, 5)), np.random.rand(24)
layers = tf_keras.layers
model = tf_keras.Sequential([layers.Embedding(9, 4), layers.LSTM(4, dropout=0.2), layers.Dense(1)])
model.compile("adam", "mse", steps_per_execution=2)
model.fit(x, y, batch_size=8, epochs=2, verbose=0)
print(model.evaluate(x, y, verbose=0), model.predict(x[:2], verbose=0))
