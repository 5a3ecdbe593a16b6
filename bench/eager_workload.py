"""The eager programs that the benchmark records.

Usage: eager_workload.py fit|tape|predict|tiny|scalars STEPS FILTERS

`fit` trains a small convolutional network with Keras on shuffled batches: one epoch for
each line that it reads, after which it prints the seconds per step. `tape` does the same in a
GradientTape loop, without tf.function. `predict` runs it on the same 20 batches again and again.
`tiny` calls a function that takes a dataset's element, draws a number, updates a variable and
returns a variant. `scalars` adds scalars eagerly, 10,000 times for each line that it reads.
"""

import sys
import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf

BATCH = 64
BATCHES = 20
OPS_PER_TURN = 10_000
FILTERS = int(sys.argv[3])


def network() -> Any:
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((32, 32, 3)),
            layers.Conv2D(FILTERS, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Conv2D(2 * FILTERS, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dropout(0.2),
            layers.Dense(256, activation="relu"),
            layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile("adam", "sparse_categorical_crossentropy")
    return model


def images() -> Any:
    return np.random.RandomState(0).rand(BATCH * BATCHES, 32, 32, 3).astype("f")


def fit(steps: int) -> None:
    start = 0.0

    def wait_for_turn(*_: object) -> None:
        nonlocal start
        sys.stdin.readline()
        start = time.perf_counter()

    def report(*_: object) -> None:
        print((time.perf_counter() - start) / BATCHES, flush=True)

    clock = keras.callbacks.LambdaCallback(on_epoch_begin=wait_for_turn, on_epoch_end=report)
    labels = np.arange(BATCH * BATCHES) % 10
    # Shuffled anew in each epoch, so the recorder can share no batch.
    batches = tf.data.Dataset.from_tensor_slices((images(), labels)).shuffle(2000).batch(BATCH)
    network().fit(batches, epochs=steps // BATCHES, verbose=0, callbacks=[clock])


def tape(steps: int) -> None:
    model, data = network(), images()
    labels = np.arange(BATCH) % 10
    for epoch in range(steps // BATCHES):
        batches = np.split(data + epoch / 100, BATCHES)  # The recorder can share no batch.
        sys.stdin.readline()
        start = time.perf_counter()
        for batch in batches:
            with tf.GradientTape() as recorder:
                loss = model.compute_loss(y=labels, y_pred=model(batch, training=True))
            gradients = recorder.gradient(loss, model.trainable_variables)
            model.optimizer.apply(gradients, model.trainable_variables)
        print((time.perf_counter() - start) / BATCHES, flush=True)


def scalars(steps: int) -> None:
    total, one = tf.constant(0.0), tf.constant(1.0)
    for _ in range(steps // OPS_PER_TURN):
        sys.stdin.readline()
        start = time.perf_counter()
        for _ in range(OPS_PER_TURN):
            total = total + one
        print((time.perf_counter() - start) / OPS_PER_TURN, flush=True)


def predict(steps: int) -> None:
    model, data = network(), images()
    for _ in range(steps // BATCHES):
        model.predict(data, BATCH, verbose=0)


def tiny(steps: int) -> None:
    total = tf.Variable(0.0)
    numbers = iter(tf.data.Dataset.range(steps, output_type=tf.float32))
    step = tf.function(
        lambda: tf.experimental.Optional.from_value(
            total.assign_add(next(numbers) * tf.random.uniform([]))
        )
    )
    for _ in range(steps):
        step().get_value()


if __name__ == "__main__":
    modes = {"fit": fit, "tape": tape, "predict": predict, "tiny": tiny, "scalars": scalars}
    modes[sys.argv[1]](int(sys.argv[2]))
