"""Keras 3 fits, evaluates and predicts, with shuffled batches and no seed."""

import keras
import numpy as np

x, y = np.random.rand(40, 4), np.random.randint(2, size=40)
layers = keras.layers
model = keras.Sequential(
    [layers.Dense(8), layers.BatchNormalization(), layers.Dropout(0.2), layers.Dense(2)]
)
model.compile(
    "adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), metrics=["accuracy"]
)
model.fit(x, y, batch_size=16, epochs=2, validation_split=0.2, verbose=0)
print(model.evaluate(x, y, verbose=0), model.predict(x[:2], verbose=0))
