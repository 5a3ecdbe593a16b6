"""Several steps in one call, from a generator, compiled by XLA."""

import keras
import numpy as np

model = keras.Sequential([keras.layers.Dropout(0.2), keras.layers.Dense(1)])
model.compile("sgd", "mse", steps_per_execution=3, jit_compile=True)
batches = ((np.random.rand(4, 3), np.random.rand(4)) for _ in range(99))
print(model.fit(batches, steps_per_epoch=6, epochs=2, verbose=0).history)
