"""A keras.applications network with random weights trains for a step, and predicts."""

import keras
import numpy as np

model = keras.applications.MobileNetV2((32, 32, 3), alpha=0.35, weights=None, classes=4)
images = np.random.rand(4, 32, 32, 3)
model.compile("sgd", "sparse_categorical_crossentropy")
print(model.train_on_batch(images, np.arange(4)), model.predict(images, verbose=0))
