"""Metrics and predictions outside `fit`. Usage: custom_loops.py KERAS CASE [new]

KERAS is "2" for tf_keras, or "own" for tf.keras. "new" plants a change.
"""

import importlib
import sys

import numpy as np
import tensorflow as tf

keras = importlib.import_module("tf_keras") if sys.argv[1] == "2" else tf.keras
is_new = "new" in sys.argv
factor = 2.0 if is_new else 1.0
rng = np.random.RandomState(0)
x, y = rng.randn(24, 4).astype("f"), rng.randn(24, 3).astype("f")
batches = tf.data.Dataset.from_tensor_slices((x, y)).batch(8)
model = keras.Sequential([keras.Input([4]), keras.layers.Dense(3)])
model.set_weights([rng.randn(*one.shape).astype("f") for one in model.get_weights()])


def train(update):
    optimizer = keras.optimizers.SGD(0.05)

    @tf.function
    def step(x, y):
        with tf.GradientTape() as tape:
            predicted = model(x)
            loss = tf.reduce_mean((predicted - y) ** 2)
        optimizer.apply_gradients(zip(tape.gradient(loss, model.weights), model.weights))
        update(y, predicted)
        return loss

    for batch in batches:
        step(*batch)


def metric_in_a_step():
    error = keras.metrics.MeanAbsoluteError()
    train(lambda y, predicted: error.update_state(y, predicted * factor))
    return error.result()


def sums_in_a_step():
    sums = tf.Variable(tf.zeros(3))
    train(lambda _, predicted: sums.assign_add(tf.reduce_sum(predicted, 0) * factor))
    return sums


def read_otherwise():
    area = keras.metrics.AUC(20, "PR" if is_new else "ROC")

    @tf.function
    def step(x, y):
        area.update_state(tf.cast(y > 0, tf.float32), tf.sigmoid(model(x)))

    for batch in batches:
        step(*batch)
    return area.result()


def sorted_classes():
    """The first batch leaves the false positives equal to the true negatives."""
    area = keras.metrics.AUC(20, from_logits=True)
    model.compile("sgd", "mse", metrics=[area])
    labels = np.repeat(np.arange(24)[:, None] < 6 * factor, 3, 1).astype("f")
    model.fit(x, labels, 6, shuffle=False, verbose=0)
    return model.evaluate(x, labels, 6, verbose=0)


def eager_metric():
    error = keras.metrics.MeanAbsoluteError() if is_new else keras.metrics.MeanSquaredError()
    error.update_state(y, model.predict(x, 16, verbose=0))
    return error.result()


def eager_accuracy():
    predicted = model.predict(x, 16, verbose=0)
    accuracy = keras.metrics.SparseCategoricalAccuracy()
    accuracy.update_state(y.argmax(1), predicted)
    return accuracy.result() * factor


def reversed_predictions():
    return tf.argmax(model.predict(x, 16, verbose=0)[:: -1 if is_new else 1], 1)


def chosen_column():
    return tf.gather(model.predict(x, 16, verbose=0), [int(factor)], axis=1)


def chosen_columns():
    return tf.constant(model.predict(x, 16, verbose=0))[:, int(is_new) : 2 + is_new]


def split_columns():
    return tf.split(model.predict(x, 16, verbose=0), [2, 1] if is_new else [1, 2], axis=-1)[0]


def averaged():
    model.compile(keras.optimizers.Adam(0.01, use_ema=True), "mse")
    return model.fit(batches, verbose=0, shuffle=False).history["loss"]


def sliced_columns():
    return tf.slice(model.predict(x, 16, verbose=0), [0, int(is_new)], [-1, 2])


def accumulated_gradients():
    """The bias has no effect, so its gradient is all rounding, which Adam scales up."""
    optimizer = keras.optimizers.Adam(0.01 * factor)
    sums = [tf.Variable(tf.zeros_like(one)) for one in model.weights]

    @tf.function
    def accumulate(x, y):
        with tf.GradientTape() as tape:
            predicted = model(x)
            if sys.argv[1] == "2":
                mean = tf.reduce_mean(predicted, 0)
            else:
                mean = tf.reduce_sum(predicted[::-1] / 3, 0) * 3 / 8
            loss = tf.reduce_sum((predicted - mean - y) ** 2)
        for total, gradient in zip(sums, tape.gradient(loss, model.weights)):
            total.assign_add(gradient)

    @tf.function
    def apply():
        optimizer.apply_gradients(zip([total / 3 for total in sums], model.weights))

    for batch in batches:
        accumulate(*batch)
    apply()
    return model.get_weights()[0]


def steps_at_once():
    model.compile("sgd", "mse", steps_per_execution=int(factor))
    return model.fit(batches, epochs=2, verbose=0, shuffle=False).history["loss"]


print(np.array(globals()[sys.argv[2]]()))
