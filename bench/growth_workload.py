"""An eager job that is large in one way.

Usage: growth_workload.py ops|datasets|noisy_steps|steps|requests N
"""

import sys
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

random = np.random.default_rng(0)
weights = tf.constant(random.standard_normal((512, 16), np.float32))


def ops(count: int) -> None:
    total = tf.constant(0.0)
    for _ in range(count // 2):
        total = tf.sin(total) + 1
    total.numpy()


def datasets(count: int) -> None:
    for scale in range(count):
        numbers = tf.data.Dataset.range(100, output_type=tf.float32)
        list(numbers.map(lambda x, scale=scale: x * scale + tf.random.uniform([])).batch(50))


def noisy_steps(count: int) -> None:
    """A bias before batch normalisation moves by rounding alone, which Grappler changes."""
    bias = tf.Variable(tf.zeros(16))

    def step(x: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            hidden = ((x + 3) + -3) @ weights + bias
            mean, variance = tf.nn.moments(hidden, [0])
            loss = tf.reduce_mean((tf.tanh((hidden - mean) / tf.sqrt(variance)) - x[:, :1]) ** 2)
        gradient = tape.gradient(loss, bias)
        bias.assign_sub(1e-2 * gradient / (tf.abs(gradient) + 1e-5))
        return loss

    train = tf.function(step)
    for _ in range(count):
        train(random.standard_normal((32, 512), np.float32)).numpy()


def steps(count: int) -> None:
    model = keras.Sequential(
        [keras.Input([16]), keras.layers.Dense(8, "tanh"), keras.layers.Dense(1)]
    )
    model.compile("sgd", "mse")
    inputs = random.standard_normal((8 * count, 16), np.float32)
    model.fit(inputs, inputs.sum(1), batch_size=8, verbose=0)


def requests(count: int) -> None:
    serve = tf.function(lambda x: tf.tanh(x @ weights / 20))
    concrete = serve.get_concrete_function(tf.TensorSpec([1, 512]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete])
    Path("model.tflite").write_bytes(converter.convert())
    for _ in range(count):
        serve(random.standard_normal((1, 512), np.float32)).numpy()


if __name__ == "__main__":
    jobs: list[Callable[[int], None]] = [ops, datasets, noisy_steps, steps, requests]
    {job.__name__: job for job in jobs}[sys.argv[1]](int(sys.argv[2]))
