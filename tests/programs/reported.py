"""Programs in the shape of common bug reports. Usage: reported.py CASE [VARIANT]

A line that a test must find ends with a comment that names it.
"""

import sys
import time
from pathlib import Path

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
variant = sys.argv[2] if sys.argv[2:] else ""


def small_model(*more_layers, **options):
    tf.keras.utils.set_random_seed(1)
    layers = tf.keras.layers
    hidden = layers.Dense(8, "tanh", name="hidden")
    model = tf.keras.Sequential([tf.keras.Input((6,)), hidden, *more_layers, layers.Dense(1)])
    model.compile("sgd", "mse", **options)
    return model


def table():
    return rng.random((48, 6), np.float32), rng.random((48, 1), np.float32)


def compiled_argmax():
    items = tf.Variable(rng.normal(size=(6, 4)).astype("f") * np.float32([[1]] * 5 + [[0]]))

    @tf.function(jit_compile=True)
    def recommend(user):
        scores = tf.matmul(user, items, transpose_b=True)
        if variant != "sound":
            scores /= tf.norm(items, axis=1)
        return tf.argmax(tf.tanh(scores) * 5.0, 1, name="best") + 100  # best

    print(recommend(rng.normal(size=(4, 4)).astype("f")))


def compiled_twice():
    @tf.function(jit_compile=True)
    def shifted(x, y):
        first = tf.add(tf.sin(x) + 1e8, -1e8, name="first")
        return tf.tanh(first) + tf.add(tf.cos(y) + 1e8, -1e8, name="second")

    print(tf.function(lambda x: tf.abs(shifted(x, 2 * x)))(rng.random(8, np.float32)))


def compiled_gather():
    @tf.function(jit_compile=True)
    def embed(rows, ids):
        return tf.nn.relu(tf.gather(rows * 2, ids, name="lookup"))

    print(embed(table()[0], tf.constant([1, 99])))


class Root(tf.keras.layers.Layer):
    def call(self, x):
        return tf.sqrt(x, name="root")  # root


def compiled_keras():
    small_model(Root(name="rooted"), jit_compile=True).fit(*table(), 8, verbose=0)


def nan_in_array():
    x, y = table()
    x[29, 2] = 0 if variant == "sound" else np.nan
    small_model().fit(x, y, 8, verbose=0, shuffle=False)


def nan_in_file():
    x = table()[0]
    x[29, 2] = np.nan
    if variant == "csv":
        np.savetxt("rows.csv", x, delimiter=",")
        data = tf.data.TextLineDataset("rows.csv")
        data = data.map(lambda line: tf.stack(tf.io.decode_csv(line, [0.0] * 6)))
    else:
        with tf.io.TFRecordWriter("rows.tfrecord") as writer:
            for row in x:
                writer.write(row.tobytes())
        data = tf.data.TFRecordDataset("rows.tfrecord")
        data = data.map(lambda record: tf.io.decode_raw(record, tf.float32))
    for batch in data.shuffle(48, seed=1).batch(8):
        print(tf.reduce_mean(batch))
    Path("rows." + variant).unlink()


def nan_in_map():
    def normalise(row):
        return tf.divide(row, tf.reduce_max(row), name="scaled")  # scaled

    x = table()[0]
    x[20] = 0
    for batch in tf.data.Dataset.from_tensor_slices(x).map(normalise).batch(8):
        print(tf.reduce_mean(batch))


def stored_for_later():
    cache = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)

    def compute(x):
        return tf.sqrt(-x, name="stored") if "nan" in variant else tf.add(x + 1e8, -1e8, "stored")

    x = tf.constant([1.0, 2.0])
    if "table" in variant:
        keys = tf.constant([1, 2], tf.int64)
        tf.function(lambda x: cache.insert(keys, compute(x)) and None)(x)
        print(tf.function(lambda: cache.lookup(keys) * 2)())
    else:
        held = tf.function(lambda x: tf.experimental.Optional.from_value(compute(x)))(x)
        print(tf.function(lambda held: held.get_value() * 2)(held))


def chances():
    if variant == "sound":
        tf.random.set_seed(1)
    overwritten = tf.Variable(tf.random.uniform([3]))
    overwritten.assign([1.0, 2.0, 3.0])
    print(overwritten.numpy())

    def augment(row):
        return row + tf.random.normal([6], seed=1, name="jitter")  # jitter

    data = tf.data.Dataset.from_tensor_slices(table()[0]).shuffle(48, seed=2)
    print(next(iter(data.map(augment, None if variant == "sound" else 4).batch(48))))
    print(tf.function(lambda: tf.random.truncated_normal([2], name="noise"))())  # noise
    print(next(iter(data.map(tf.square, 4, deterministic=variant == "sound"))))


def generator_in_map():
    if variant == "sound":
        tf.config.experimental.enable_op_determinism()
    generator = tf.random.Generator.from_seed(1)
    data = tf.data.Dataset.from_tensor_slices(table()[0])
    print(list(data.map(lambda row: row + generator.normal([6]), 4)))  # generator


def python_chance():
    print(tf.function(lambda: tf.numpy_function(np.random.rand, [], tf.float64) * 2)())


def keras_seeds():
    """After keras-team/keras 17007."""
    tf.keras.utils.set_random_seed(1234) if variant == "sound" else tf.random.set_seed(1234)
    layers = tf.keras.layers
    dropout = [] if variant == "overwritten" else [layers.Dropout(0.5)]
    model = tf.keras.Sequential([tf.keras.Input((6,)), layers.Dense(2), *dropout])
    if variant == "overwritten":
        model.set_weights([np.ones((6, 2)), np.ones(2)])
    print(tf.function(model)(table()[0], training=True))


def compiled_moments():
    """After tensorflow/tensorflow 118179."""

    @tf.function(jit_compile=True)
    def spread(readings):
        return tf.sqrt(tf.nn.moments(readings, [1])[1]) + 1  # moments

    print(spread(tf.fill([2, 3], 75.0 if variant == "sound" else 7.5e10)))


def compiled_tangent():
    """After tensorflow/tensorflow 58752."""

    @tf.function(jit_compile=True)
    def wave(x):
        phase = tf.cosh(x, name="phase")
        return tf.tan(phase, name="wave")

    print(wave(np.linspace(15, 30, 64, dtype="f")))


def compiled_sigmoid():
    """After tensorflow/tensorflow 62252."""

    @tf.function(jit_compile=True)
    def gate(x):
        opened = tf.sigmoid(tf.nn.relu6(x), name="opened")
        return tf.math.log(1 - opened, name="closed")  # closed

    x = rng.uniform(5, 6, 256)
    print(gate(tf.constant(x, tf.float32 if variant == "sound" else tf.bfloat16)))


def triplets():
    """After tensorflow/tensorflow 30199."""
    weights = tf.Variable(rng.normal(size=(6, 3)).astype("f"))

    @tf.function
    def step(anchor, positive):
        with tf.GradientTape() as tape:
            with tf.name_scope("distance"):
                distances = tf.sqrt(tf.reduce_sum(((anchor - positive) @ weights) ** 2, 1))
            loss = tf.reduce_mean(distances)
        weights.assign_sub(0.1 * tape.gradient(loss, weights))
        return loss

    anchors, positives = table()[0], table()[0]
    positives[20] = anchors[20] + (variant == "sound")
    for start in range(0, 48, 8):
        step(anchors[start : start + 8], positives[start : start + 8])


def untaken_branch():
    """After tensorflow/tensorflow 38349."""
    x = tf.constant([0.5, 100.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        safe = tf.minimum(x, 20) if variant == "sound" else x
        grown = tf.exp(safe)
        y = tf.where(x < 20, tf.math.log1p(grown), x)
    print(tape.gradient(y, x))


def lost_probability():
    @tf.function
    def surprise(x):
        kept = tf.maximum(tf.add(tf.sin(x) + 1.0, -1.0, name="kept"), 1e-9)
        return tf.negative(tf.math.log(kept, name="amplifier"))

    print(surprise(tf.constant([3e-7, 0.5])))


def times_zero():
    weights = tf.Variable(rng.normal(size=(6, 1)).astype("f"))

    @tf.function
    def score(x):
        return (x + tf.multiply(tf.exp(x), 0.0, name="switched_off")) @ weights

    print(score(table()[0] * 100))


def eager_line():
    x = tf.constant([4.0, -1.0])
    print(tf.nn.relu(x) + tf.sqrt(x))  # eager


def retracing():
    def step(x, rate):
        return tf.reduce_sum(x) * rate

    traced = tf.function(step)
    for n in range(1, 13):
        function = tf.function(step) if variant == "new-function" else traced
        function(tf.ones(n if variant == "shape" else 3), n if variant == "python-value" else 2.0)


def leak():
    kept, fill = [], tf.function(lambda x: tf.fill([500_000], x))
    for _ in range(60):
        kept.append(fill(tf.constant(1.0)))
        if variant == "sound":
            kept.clear()
        time.sleep(0.02)


globals()[sys.argv[1]]()
