"""Keras programs that set no seed. Usage: upgraded.py KERAS MODEL [CHANGE]...

KERAS is "2" for tf_keras, or "own" for tf.keras. A change stands for what an upgrade might do.
"""

import importlib
import sys

import numpy as np
import tensorflow as tf

keras = importlib.import_module("tf_keras") if sys.argv[1] == "2" else tf.keras
layers = keras.layers
changes = set(sys.argv[3:])
rng = np.random.default_rng(None if "unseeded-data" in changes else 0)


def changed(usual, other, change="layer"):
    return other if change in changes else usual


def floats(*shape):
    return rng.normal(size=(48, *shape)).astype("f")


def mlp():
    block = layers.Dense(16, changed("relu", "elu"), name="block")
    if "no-activation" in changes:
        block = layers.Dense(16, name="block")
    x, stack = floats(10), [layers.Dense(changed(16, 12, "width"), "tanh"), block]
    if "adapted" in changes:
        stack.insert(0, layers.Normalization())
        stack[0].adapt(changed(x, x + 1, "other-statistics"))
    return x, stack


def cnn():
    block = layers.BatchNormalization(
        momentum=changed(0.99, 0.991, "averaging"), epsilon=changed(1e-3, 1e-1), name="block"
    )
    stack = [layers.Conv2D(4, 3), block, layers.ReLU(), layers.MaxPooling2D()]
    return floats(8, 8, 3), [*stack, layers.Dropout(0.3), layers.Flatten()]


def lstm():
    activation, dropout = changed("tanh", "softsign"), changed(0.0, 0.2, "as-usual")
    return floats(5, 3), [layers.LSTM(8, activation=activation, dropout=dropout, name="block")]


def attention():
    x = keras.Input((5, 8))
    attended = layers.MultiHeadAttention(2, 4, dropout=0.1, name="block")(
        x, x, use_causal_mask=changed(False, True)
    )
    mixed = layers.LayerNormalization()(layers.Add()([x, attended]))
    return floats(5, 8), keras.Model(x, layers.Dense(3)(layers.GlobalAveragePooling1D()(mixed)))


def dropouts():
    x = keras.Input((5, 8))
    noisy = layers.GaussianNoise(0.1)(layers.SpatialDropout1D(0.2)(x))
    attended = layers.MultiHeadAttention(2, 4, dropout=0.1)(noisy, noisy)
    branches = [
        layers.SimpleRNN(8, dropout=0.2)(attended),
        layers.Dropout(0.3)(layers.Dense(8)(layers.Flatten()(x))),
        layers.Dropout(0.4)(layers.GlobalAveragePooling1D()(noisy)),
    ]
    block = layers.Dense(8, changed("relu", "elu"), name="block")(layers.Add()(branches))
    return floats(5, 8), keras.Model(x, layers.Dense(3)(layers.Dropout(0.5)(block)))


def embeddings():
    pooling = changed(layers.GlobalAveragePooling1D, layers.GlobalMaxPooling1D)
    return rng.integers(0, 50, (48, 6), "int32"), [layers.Embedding(50, 8), pooling(name="block")]


def application():
    # On small images, the last layers take their variance from only one batch's 8 numbers.
    side = changed(128, 32, "as-usual")
    model = keras.applications.MobileNet((side, side, 3), 0.25, weights=None, include_top=False)
    if "layer" in changes:
        model.get_layer("conv_dw_3_bn").epsilon = 0.1
    return floats(side, side, 3), keras.Model(
        model.input, layers.Dense(3)(layers.Flatten()(model.output))
    )


x, model = globals()[sys.argv[2]]()
y = rng.integers(0, 3, len(x))
if isinstance(model, list):
    model = keras.Sequential(
        [keras.Input(x.shape[1:], dtype=x.dtype.name), *model, layers.Dense(3)]
    )
if "given-weights" in changes:
    scale = changed(0.2, 0.3, "other-weights")
    model.set_weights([np.abs(rng.normal(size=one.shape)) * scale for one in model.get_weights()])
x = changed(x, x * 2, "other-inputs")
loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
optimizer = keras.optimizers.Adam(changed(1e-3, 2e-3, "rate"), beta_1=changed(0.9, 0.5, "momentum"))
if "averaged" in changes:
    optimizer = keras.optimizers.SGD(0.1, use_ema=True, ema_momentum=changed(0.99, 0.9, "decay"))
# Keras 3's Adam squares the gradient of each use of an id, and Keras 2's their sum.
if sys.argv[2] == "embeddings" and "as-usual" not in changes:
    optimizer = keras.optimizers.SGD(0.1)
if "crash" in changes:
    raise ImportError("this stands for an API that the upgrade removed")

if "eager" in changes:
    for start in range(0, 48, 8):
        with tf.GradientTape() as tape:
            value = loss(y[start : start + 8], model(x[start : start + 8], training=True))
        gradients = tape.gradient(value, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables))
        print(float(value))
elif "monitored" in changes:
    metrics = [keras.metrics.AUC(from_logits=True)]
    model.compile(optimizer, "mse", metrics=metrics)
    stopping = keras.callbacks.EarlyStopping(patience=3)
    model.fit(x, np.eye(3, dtype="f")[y], 8, 2, 0, [stopping], validation_split=0.25)
elif "no-fit" not in changes:
    model.compile(optimizer, loss, metrics=["accuracy"])
    model.fit(x, y, 8, 2, verbose=0, shuffle="in-order" not in changes)
print(model.predict(x[:12], changed(8, 4, "batch-size"), verbose=0)[0])
