"""Programs for the simulated GPU. Usage: on_simulated_gpu.py PLUGIN CASE [INNER_CASE]"""

import sys

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.load_library import load_pluggable_device_library

load_pluggable_device_library(sys.argv.pop(1))
rng = np.random.default_rng(0)
x = rng.normal(size=(8, 4)).astype(np.float32)
kernel = rng.normal(size=(4, 4)).astype(np.float32)


def model(inputs):
    return tf.square(tf.tanh(inputs @ kernel) + 1.0) - inputs


def eager():
    result = model(tf.constant(x))
    assert "GPU" in result.backing_device
    print(result.numpy())


def function():
    print(tf.function(model)(x).numpy())


def session():
    with tf.Graph().as_default(), tf.compat.v1.Session() as running:
        fed = tf.compat.v1.placeholder(tf.float32, x.shape, "x")
        print(running.run(model(fed), {fed: x}))


def without_tf32():
    tf.constant(0.0)  # The switch changes after the context was made.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    globals()[sys.argv[2]]()


def training():
    import keras

    tf.config.experimental.enable_tensor_float_32_execution(False)
    keras.utils.set_random_seed(0)
    network = keras.Sequential([keras.layers.Dense(6, "tanh"), keras.layers.Dense(1)])
    network.compile("sgd", "mse", jit_compile=False)
    losses = network.fit(x, x[:, :1], batch_size=4, epochs=3, verbose=0).history["loss"]
    assert losses[-1] < losses[0] and "GPU" in network.weights[0].value.device


def nan():
    print(tf.function(lambda x: tf.math.log(tf.tanh(x), name="bad") + 1.0)(x).numpy())


def python_callback():
    @tf.function
    def twice(x):
        return tf.py_function(lambda t: t.numpy() * np.random.rand(), [tf.tanh(x)], tf.float32) + x

    print(twice(x).numpy())


def unrepeatable_rows():
    def rows():
        return ((np.random.rand(2).astype(np.float32), np.int32(i)) for i in range(3))

    specs = (tf.TensorSpec([2]), tf.TensorSpec([], tf.int32))
    return tf.data.Dataset.from_generator(rows, output_signature=specs)


def finish(iterator):
    """TensorFlow can deadlock if such an iterator is dropped while its generator needs the GIL."""
    for _ in iterator:
        pass


def prefetch(device="/GPU:0"):
    square = tf.function(lambda row, number: (row * row, number))
    rows = unrepeatable_rows().apply(tf.data.experimental.prefetch_to_device(device))
    for row, number in rows:
        print(square(row, number))
    following = tf.function(lambda iterator: iterator.get_next_as_optional().get_value()[0] * 2.0)
    iterator = iter(rows)
    print(following(iterator).numpy())
    finish(iterator)


def copied():
    rows = unrepeatable_rows().apply(tf.data.experimental.copy_to_device("/GPU:0"))
    with tf.device("/GPU:0"):
        iterator = iter(rows)
    print(next(iterator))
    following = tf.function(lambda: next(iterator)[0] * 2.0)
    print(following().numpy(), following().numpy())
    finish(iterator)


def prefetch_to_cpu():
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    prefetch("/CPU:1")


def mirrored():
    strategy = tf.distribute.MirroredStrategy(["GPU:0"])
    iterator = iter(strategy.experimental_distribute_dataset(unrepeatable_rows().batch(1)))
    step = tf.function(lambda rows: strategy.run(lambda row, _: row * row, args=next(rows)))
    print(step(iterator).numpy())
    for row, _ in iterator:  # To its end.
        print((row * row).numpy())


def limited():
    config = tf.compat.v1.ConfigProto()
    for options in (config.gpu_options, config.pluggable_device_options):
        options.per_process_gpu_memory_fraction = 0.01
    with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as running:
        fed = tf.compat.v1.placeholder(tf.float32, (4000, 1))
        try:
            running.run(fed + tf.transpose(fed), {fed: np.ones(fed.shape)})
        except tf.errors.ResourceExhaustedError:
            print(running.run(fed * fed, {fed: np.ones(fed.shape)}))


globals()[sys.argv[1]]()
