"""Trains a classifier, and then predicts. Usage: scored_model.py STYLE [LIBRARY]

With the library of planted_op.c, a fault planted with id 1 is added to the logit of class 0.
The program prints its losses and its predictions as JSON.
"""

import json
import sys

import numpy as np
import tensorflow as tf

CLASSES, STEPS = 10, 6
rng = np.random.default_rng(0)
x = rng.normal(size=(40, 8)).astype("float32")
labels = rng.integers(0, CLASSES, len(x))
library = tf.load_op_library(sys.argv[2]) if sys.argv[2:] else None


def shifted(logits):
    if library is None:
        return logits
    return logits + tf.reshape(library.planted([0.0], 1), []) * tf.one_hot(0, CLASSES)


def keras_model():
    tf.keras.utils.set_random_seed(1)
    layers = tf.keras.layers
    return tf.keras.Sequential(
        [
            tf.keras.Input((8,)),
            layers.Dense(16, activation="relu", name="hidden"),
            layers.Dense(CLASSES, name="last"),
            layers.Lambda(shifted, output_shape=(CLASSES,)),
            layers.Softmax(),
        ]
    )


def fit(**options):
    losses = []
    note = tf.keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda _, logs: losses.append(logs["loss"])
    )
    model = keras_model()
    model.compile("sgd", "categorical_crossentropy", metrics=["accuracy", "mae"], **options)
    y = np.eye(CLASSES, dtype="float32")[labels]
    model.fit(x, y, 10, 2, 0, [note], validation_data=(x, y), shuffle=False)
    return losses, model.predict(x, batch_size=16, verbose=0)


def tape():
    model, optimizer, losses = keras_model(), tf.keras.optimizers.SGD(0.1), []
    for _ in range(STEPS):
        with tf.GradientTape() as recorder:
            loss = tf.reduce_mean(tf.losses.sparse_categorical_crossentropy(labels, model(x)))
        optimizer.apply_gradients(zip(recorder.gradient(loss, model.weights), model.weights))
        losses.append(loss.numpy())
    return losses, model(x).numpy()


def session():
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    fed = v1.placeholder("float32", [None, 8])
    with v1.variable_scope("last"):
        kernel = v1.get_variable("kernel", initializer=rng.normal(size=(8, CLASSES)).astype("f"))
        bias = v1.get_variable("bias", initializer=np.zeros(CLASSES, "f"))
    outputs = shifted(fed @ kernel + bias)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, outputs))
    accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.argmax(outputs, 1), labels), "float32"))
    train = v1.train.GradientDescentOptimizer(0.1).minimize(loss)
    no_scores = [tf.nn.relu(outputs), kernel, tf.tile(fed, [1, 8]), tf.reshape(fed, [5, 4, 4, 4])]
    with v1.Session() as running:
        running.run(v1.global_variables_initializer())
        losses = [running.run([train, accuracy, loss], {fed: x})[2] for _ in range(STEPS)]
        running.run(no_scores, {fed: x})
        return losses, np.concatenate(
            [running.run(outputs, {fed: part}) for part in (x[:9], x[9:])]
        )


STYLES = {
    "fit": fit,
    "fit_in_pairs": lambda: fit(steps_per_execution=2),
    "tape": tape,
    "session": session,
}
losses, scores = STYLES[sys.argv[1]]()
print(json.dumps({"losses": [float(loss) for loss in losses], "scores": scores.tolist()}))
