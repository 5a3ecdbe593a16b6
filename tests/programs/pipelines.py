"""Pipelines that cannot be run again. Usage: pipelines.py LIBRARY CASE...

Each case has one function whose name starts with `faulty`, and which runs the planted op.
"""

import sys

import numpy as np
import tensorflow as tf

Dataset = tf.data.Dataset
AUTOTUNE = tf.data.AUTOTUNE
library = tf.load_op_library(sys.argv[1])
ROWS = np.arange(24, dtype="f").reshape(12, 2)
SPEC = tf.TensorSpec([2], tf.float32)


def planted(x):
    return tf.reshape(library.planted(tf.reshape(x, [-1]), 1), tf.shape(x))


def rows():
    return Dataset.from_tensor_slices(ROWS)


def noisy(data):
    return data.map(lambda x: x + tf.random.uniform([]), AUTOTUNE)


def unseeded():
    def faulty_unseeded(x):
        return planted(x)

    return noisy(rows().map(faulty_unseeded))


def unordered():
    def faulty_unordered(x):
        return planted(x)

    return rows().map(faulty_unordered, 4, deterministic=False)


def seeded():
    def faulty_seeded(x):
        return planted(x) + tf.random.normal([2], seed=3)

    return rows().map(faulty_seeded, AUTOTUNE).batch(4).prefetch(AUTOTUNE)


def generator():
    def faulty_generator(x):
        return planted(x)

    return Dataset.from_generator(lambda: iter(ROWS), output_signature=SPEC).map(faulty_generator)


def variable():
    count = tf.Variable(0.0)
    numbers = tf.random.Generator.from_seed(1)
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([0], [5.0]), -1.0)

    def faulty_variable(x):
        count.assign_add(1.0)
        return planted(x) * count + numbers.normal([]) + table.lookup(tf.cast(x[0], tf.int32))

    return rows().map(faulty_variable, 4)


def python():
    def faulty_python(x):
        return tf.numpy_function(np.size, [planted(x)], tf.int64)

    return rows().map(faulty_python)


def nested():
    @tf.function
    def jitter(x):
        return tf.cond(x[0] > 3, lambda: x * tf.random.uniform([]), lambda: x)

    def faulty_nested(x):
        return jitter(planted(x)) + tf.random.uniform([])

    return rows().map(faulty_nested, AUTOTUNE)


def predicate():
    def faulty_predicate(x):
        return planted(x)[0] - x[0] < 0.25

    return noisy(rows()).filter(faulty_predicate)


def interleaved():
    def faulty_interleaved(x):
        return Dataset.from_tensor_slices(planted(x))

    return rows().interleave(faulty_interleaved, 2, num_parallel_calls=2, deterministic=False)


def windows():
    def faulty_windows(window):
        return window.batch(3).concatenate(Dataset.from_tensors(planted(tf.ones([3, 2]))))

    return noisy(rows().window(3).flat_map(faulty_windows))


def scanned():
    def faulty_scanned(total, x):
        return total + planted(x), total

    return noisy(rows()).scan(tf.zeros(2), faulty_scanned)


def ragged():
    def faulty_ragged(x):
        return x.with_flat_values(planted(x.flat_values))

    return (
        noisy(rows()).map(lambda x: tf.RaggedTensor.from_row_lengths(x, [0, 2])).map(faulty_ragged)
    )


def files():
    tf.io.write_file("row", "1.5")

    def faulty_files(x):
        return planted(x * tf.strings.to_number(tf.io.read_file("row")))

    return noisy(rows().map(faulty_files))


def failing():
    def faulty_failing(x):
        return tf.debugging.check_numerics(planted(x) / x, "x is 0")

    return noisy(rows().map(faulty_failing).ignore_errors())


def printed():
    def faulty_printed(x):
        tf.print(planted(x))
        return x

    return rows().map(faulty_printed).prefetch(4)


def reduced():
    def faulty_reduced(total, x):
        return total * 0.5 + planted(x)

    return [noisy(rows()).reduce(tf.zeros(2), faulty_reduced)]


def looped():
    weights = tf.Variable([1.0, 1.0])

    @tf.function
    def epoch():
        def faulty_looped(x):
            return planted(x) * tf.random.uniform([])

        for x in rows().repeat(8).map(faulty_looped, 4, deterministic=False):
            weights.assign(weights * 0.5 + x)

    epoch()
    return []


def built():
    """The fault is in what goes into the pipeline."""

    @tf.function
    def faulty_built():
        return next(iter(noisy(Dataset.from_tensor_slices(planted(tf.constant(ROWS[0]))))))

    return [faulty_built()]


def saved():
    def faulty_saved(x):
        return planted(x)

    noisy(rows().map(faulty_saved)).save("saved")
    return []


def compiled():
    """No tap sees what an XLA program reads from a variable."""
    scale = tf.Variable(2.0)
    return rows().map(tf.function(lambda x: x * scale, jit_compile=True))


def plain():
    """This one can be run again, unless the recording is cut."""

    def faulty_plain(x):
        return planted(x)

    return rows().map(faulty_plain)


def rooted():
    """It makes a NaN if the planted op takes something away."""

    def faulty_rooted(x):
        return tf.sqrt(planted(x))

    return noisy(rows().map(faulty_rooted))


def imputed():
    gaps = Dataset.from_tensor_slices([1.0, np.nan]).map(lambda x: x * 2)
    return noisy(gaps.map(lambda x: tf.where(tf.math.is_nan(x), 0.0, x)))


def long():
    def faulty_long(x):
        return planted(x) + tf.random.uniform([])

    return rows().repeat(1000).map(faulty_long).batch(1000)


for case in sys.argv[2:]:
    for _element in globals()[case]():
        pass
