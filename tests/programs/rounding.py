"""Programs whose results change with Grappler. Usage: rounding.py CASE [ARGUMENT]

Grappler removes `(x + c) + -c`. Without it, x is rounded as coarsely as c is. So a small c stands
for another kernel's rounding, and a large one for a fault.
"""

import sys

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
ROUNDING, FAULT = 1.0, 3e3


def rounded(x, c):
    return (x + c) + -c


def normal(*shape, scale=1.0):
    return (scale * rng.randn(*shape)).astype("f")


def bias_before_batch_norm(c):
    """The bias has no true gradient, and Adam makes a full update of its rounding."""
    kernel, bias = (
        tf.Variable(normal(10, 64), name="kernel"),
        tf.Variable(tf.zeros(64), name="bias"),
    )
    head = normal(64, 1)

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            hidden = rounded(x, c) @ kernel + bias
            mean, variance = tf.nn.moments(hidden, [0])
            loss = tf.reduce_mean(
                (tf.tanh((hidden - mean) * tf.math.rsqrt(variance)) @ head - x[:, :1]) ** 2
            )
        for variable, gradient in zip((kernel, bias), tape.gradient(loss, (kernel, bias))):
            variable.assign_sub(1e-2 * gradient / (tf.abs(gradient) + 1e-5))
        return tf.experimental.Optional.from_value(loss)

    for _ in range(4):
        step(normal(32, 10)).get_value().numpy()


def flipped_relu(c):
    """One unit's input lies so near zero that rounding turns its gradient off."""
    x, weights = normal(64, 8), normal(8, 32)
    offset = np.zeros((64, 32), "f")
    offset[5, 7] = 2e-7 - (tf.constant(x) @ weights).numpy()[5, 7]
    kernel = tf.Variable(weights, name="kernel")

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.nn.relu(rounded(x @ kernel + offset, 16 * c)))
        kernel.assign_sub(1e-2 * tape.gradient(loss, kernel))

    step(x)


def chaotic_loop(c):
    @tf.function
    def orbits(x):
        path = tf.TensorArray(tf.float32, 120)
        for i in tf.range(120):
            x = rounded(3.9 * x * (1 - x), c)
            path = path.write(i, x)
        return path.stack()

    orbits(rng.uniform(0.2, 0.8, 16).astype("f"))


def tiny_update(c):
    """With a fault the update is lost, and the weights move by less than the fixed tolerance."""
    weights = tf.Variable(rng.uniform(0.5, 1, 100).astype("f"), name="weights")
    tf.function(lambda update: tf.shape(weights.assign_sub(rounded(update, c**2 / 1e4))))(
        rng.uniform(1e-5, 2e-5, 100).astype("f")
    )


def small_channel(c):
    x = normal(64, 8, scale=100) * np.float32([1, 1, 1, 1e-8, 1, 1, 1, 1])
    tf.function(lambda x: rounded(x, 1e-6 * c**2))(x)


def small_probabilities(c):
    tf.function(lambda logits: rounded(tf.sigmoid(logits), 1e-6 * c**2))(normal(50) - 16)


def beside_half_precision(c):
    """The float32 result has nothing to do with the float16 one."""

    @tf.function
    def both(x):
        half = tf.cast(x, tf.float16)
        return tf.cast(half * half, tf.float32), rounded(x, 2 * c)

    both(rng.uniform(0.5, 1, 100).astype("f"))


def updated(factor):
    """For `diff`."""
    weights = tf.Variable(np.linspace(0.5, 1, 100, dtype="f"), name="weights")
    tf.function(lambda: tf.shape(weights.assign_sub(tf.fill([100], 2e-5 * factor))))()


argument = sys.argv[2]
globals()[sys.argv[1]]({"rounding": ROUNDING, "fault": FAULT}.get(argument) or float(argument))
