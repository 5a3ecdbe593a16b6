"""Small models, converted with a fault and as sound twins. Usage: conversions.py CASE[:SEED]...

Each case gets a folder, with saved_model/, graph.pb, x.npy and model.onnx or model.tflite. Its
twin's is named CASE_mended.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(1)


def normal(*shape, scale=1.0):
    return (scale * rng.normal(size=shape)).astype(np.float32)


def to_onnx(function, spec, **options):
    import tf2onnx

    return tf2onnx.convert.from_function(function, [spec], **options)[0].SerializeToString()


def to_lite(function, spec, samples=None, half=False, integer_ports=False):
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [function.get_concrete_function(spec)], tf.Module()
    )
    if samples is not None or half:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if samples is not None:
        converter.representative_dataset = lambda: ([row[None]] for row in samples)
    if half:
        converter.target_spec.supported_types = [tf.float16]
    if integer_ports:
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return converter.convert()


def write(name, model, x, convert, converted=None, rows=None, **options):
    """The file is made from `converted` if that is given, and takes `rows` at a time."""
    folder = Path(name)
    folder.mkdir()
    function = tf.function(model, autograph=False)
    spec = tf.TensorSpec((None, *x.shape[1:]), x.dtype, "x")
    tf.saved_model.save(tf.Module(), folder / "saved_model", function.get_concrete_function(spec))
    np.save(folder / "x.npy", x)
    if "samples" in options:
        np.save(folder / "samples.npy", options["samples"])
    graph = function.get_concrete_function(spec).graph.as_graph_def()
    (folder / "graph.pb").write_bytes(graph.SerializeToString())
    spec = tf.TensorSpec((rows, *x.shape[1:]), x.dtype, "x")
    data = convert(tf.function(converted or model, autograph=False), spec, **options)
    (folder / ("model.onnx" if convert is to_onnx else "model.tflite")).write_bytes(data)


def twins(name, make, x, convert, **options):
    write(name, make(False), x, convert, **options)
    write(f"{name}_mended", make(True), x, convert, **options)


def floor_division():
    """tf2onnx's Div truncates, so a negative id lands in the next bucket."""
    table = normal(8, 3)

    def make(mended):
        def model(x):
            bucket = (x + 12) // 4 if mended else tf.math.floordiv(x, 4, name="bucket") + 3
            return tf.tanh(tf.reduce_sum(tf.gather(table, bucket), 1))

        return model

    twins("floor_division", make, rng.integers(-11, 12, (4, 5), np.int32), to_onnx)


def missing_op():
    """ONNX has no Erfc."""
    first, second = normal(5, 6), normal(6, 6)

    def make(mended):
        return lambda x: tf.nn.gelu(tf.nn.gelu(x @ first, mended) @ second, mended)

    twins("missing_op", make, normal(3, 5), to_onnx)


def nearest_pixel():
    """At a tie, the two runtimes take different pixels."""
    kernel = normal(3, 3, 3, 4, scale=0.3)

    def make(mended):
        def model(x):
            features = tf.nn.elu(tf.nn.conv2d(x, kernel, 1, "SAME"))
            method = "bilinear" if mended else "nearest"
            return tf.reduce_max(tf.image.resize(features, (6, 6), method, name="small"), [1, 2])

        return model

    twins("nearest_pixel", make, normal(2, 20, 20, 3), to_onnx)


def integer_fusion():
    """The conversion is right, but ONNX Runtime turns (1 // a) * b into b // a."""

    def model(x):
        is_one = tf.math.floordiv([1], x[:, :2], name="is_one")
        return tf.tanh(tf.cast(tf.multiply(is_one, x[:, 2:], name="kept"), tf.float32) / 9)

    write("integer_fusion", model, rng.integers(1, 9, (6, 4), np.int32), to_onnx)


def shared_scale():
    """Prices and probabilities get one int8 scale."""
    hidden, prices, chances = normal(6, 16, scale=0.4), normal(16, 2, scale=0.3), normal(16, 3)

    def make(mended):
        def model(x):
            features = tf.nn.relu(x @ hidden)
            price = tf.sigmoid(features @ prices) * (1.0 if mended else 900.0)
            return tf.concat([price, tf.sigmoid(features @ chances / 3)], 1, name="offer")

        return model

    twins("shared_scale", make, normal(64, 6), to_lite, samples=normal(200, 6))


def cnn(activation=tf.nn.relu, scale=1.0):
    own = np.random.default_rng(2)
    shapes = [(3, 3, 3, 8), (3, 3, 8, 8), (32, 10)]
    first, second, last = (own.normal(0, 0.2, shape).astype(np.float32) for shape in shapes)

    def model(x):
        x = activation(tf.nn.conv2d(x, first, 2, "SAME", name="first"), name="gate")
        x = tf.nn.relu(tf.nn.conv2d(x, second * scale, 2, "SAME", name="second"))
        return tf.nn.softmax(tf.matmul(tf.reshape(x, (-1, 32)), last, name="last"))

    return model


def saturated():
    """It is calibrated on images that are far fainter than the real ones."""
    x, samples = normal(64, 8, 8, 3), normal(200, 8, 8, 3)
    write("saturated", cnn(), x, to_lite, samples=samples / 10)
    write("saturated_mended", cnn(), x, to_lite, samples=samples)


def sound_forms():
    x, samples = normal(40, 8, 8, 3), normal(200, 8, 8, 3)
    write("channels_first", cnn(), x, to_onnx, inputs_as_nchw=["x"])
    write("one_row", cnn(), x, to_lite, rows=1)
    write("three_rows", cnn(), x, to_onnx, rows=3)
    write("half", cnn(), x, to_lite, half=True)
    write("integer_ports", cnn(), x, to_lite, rows=1, samples=samples, integer_ports=True)


def flattened():
    """LiteRT learns the size of a Flatten's result only during the run."""
    kernel = normal(3, 3, 3, 4)

    def model(x):
        return tf.reshape(tf.nn.conv2d(x, kernel, 2, "SAME"), (tf.shape(x)[0], 64))

    last = normal(64, 5)
    write("flattened", model, normal(500, 8, 8, 3), to_lite)
    write("flattened_head", lambda x: model(x) @ last, normal(500, 8, 8, 3), to_lite)


def square():
    mix = normal(4, 4)
    write(
        "square",
        lambda x: x @ mix,
        normal(2, 4, 4),
        to_onnx,
        lambda x: tf.transpose(x @ mix, (0, 2, 1)),
    )


def other_model():
    x = normal(4, 8, 8, 3)
    for name, convert in (("onnx", to_onnx), ("lite", to_lite)):
        write(f"stale_{name}", cnn(), x, convert, converted=cnn(scale=1.1))
        write(f"left_out_{name}", cnn(), x, convert, converted=cnn(tf.identity), rows=1)
        write(f"two_faults_{name}", cnn(), x, convert, converted=cnn(tf.tanh, 1.1))


def random_model(seed):
    """Convolutions, then attention, then a head. Each layer's ops are in a scope of its own."""
    own = np.random.default_rng(int(seed))

    def weights(*shape):
        return own.normal(0, np.prod(shape[:-1] or 9) ** -0.5, shape).astype(np.float32)

    def activation():
        return own.choice([tf.nn.relu, tf.nn.relu6, tf.tanh, tf.nn.elu, tf.nn.silu])

    def convolution(channels=8):
        kernel, bias, finish = weights(3, 3, channels, 8), weights(8), activation()
        return lambda x: finish(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias))

    def depthwise():
        kernel, mean, gain = 3 * weights(3, 3, 8, 1), weights(8), 1 + weights(8)

        def layer(x):
            x = tf.nn.depthwise_conv2d(x, kernel, [1] * 4, "SAME")
            return tf.nn.batch_normalization(x, mean, gain**2, mean[::-1], gain, 1e-3)

        return layer

    def residual():
        inner = convolution()
        return lambda x: x + inner(x)

    def gate():
        kernel = weights(8, 8)
        return lambda x: x * tf.sigmoid(tf.reduce_mean(x, [1, 2]) @ kernel)[:, None, None]

    def pool():
        reduce = own.choice([tf.nn.max_pool2d, tf.nn.avg_pool2d])
        return lambda x: tf.reshape(reduce(x, 2, 2, "VALID"), (-1, 16, 8))

    def attention():
        query, key = 2 * weights(8, 8), 2 * weights(8, 8)
        return lambda x: x + tf.nn.softmax(tf.matmul(x @ query, x @ key, transpose_b=True)) @ x

    def normalisation():
        gain = 1 + weights(8)

        def layer(x):
            mean, variance = tf.nn.moments(x, -1, keepdims=True)
            return (x - mean) * tf.math.rsqrt(variance + 1e-3) * gain

        return layer

    def dense():
        kernel, bias, finish = weights(8, 8), weights(8), activation()
        return lambda x: finish(x @ kernel + bias)

    def head():
        kernel = weights(16, 6)
        return lambda x: tf.concat([tf.reduce_mean(x, 1), tf.reduce_max(x, 1)], 1) @ kernel

    layers = [convolution(3), *(make() for make in own.permutation([depthwise, residual, gate]))]
    layers += [pool(), *(make() for make in own.permutation([attention, normalisation, dense]))]
    layers.append(head())

    def model(x):
        for number, layer in enumerate(layers):
            with tf.name_scope(f"layer{number}"):
                x = layer(x)
        return x

    x = own.normal(size=(2, 8, 8, 3)).astype(np.float32)
    write(f"onnx{seed}", model, x, to_onnx, rows=2)
    write(f"lite{seed}", model, x, to_lite, rows=2)


for word in sys.argv[1:]:
    case, *arguments = word.split(":")
    globals()[case](*arguments)
