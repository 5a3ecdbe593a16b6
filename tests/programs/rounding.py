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
            hidden = rounded(x, 3 * c) @ kernel + bias  # The fault rounds as float16 does.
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
    tf.function(lambda update: tf.shape(weights.assign_sub(rounded(update, c**2 / 1e3))))(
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


def squared_noise(c):
    """All that Adam's second moment holds is the square of noise, which grows with the setup."""
    velocity = tf.Variable(tf.zeros(16), name="velocity")

    @tf.function
    def step(x):
        noise = tf.reduce_sum(x, 0) / 3.7 - tf.reduce_sum(rounded(x, 24 * c) / 3.7, 0)
        return tf.shape(velocity.assign_add(noise**2))

    step(normal(32, 16))


def scaled_gradient(c):
    """So many ReLUs that a distant control flips enough of them to move the gradient by 1%."""
    kernels = [tf.constant(normal(128, 128, scale=1 / 8)) for _ in range(4)]

    @tf.function
    def gradient(x, error):
        with tf.GradientTape() as tape:
            tape.watch(kernels[0])
            for kernel in kernels:
                x = tf.nn.relu(x @ kernel)
            loss = tf.reduce_mean(x**2)
        return tape.gradient(loss, kernels[0]) * (1 + rounded(error, c**2))

    gradient(normal(512, 128), np.float32([0.003]))


def update_after_noise(c):
    """Three updates are pure rounding, and a fault loses the real one that follows."""
    bias = tf.Variable(tf.zeros(64), name="bias")

    @tf.function
    def step(x, real):
        noise = tf.reduce_sum(x, 0) / 3.7 - tf.reduce_sum(rounded(x, 1.0) / 3.7, 0)
        return tf.shape(bias.assign_sub(noise + rounded(real, c**3)))

    for size in (0, 0, 0, 1):
        step(normal(32, 64), normal(64, scale=size))


def zero_residual(c):
    """It is exactly 0 as recorded, and a few ULPs in a control."""

    def residual(x):
        return tf.reduce_sum(x * x) / 3.7 - tf.reduce_sum(x * (x / 3.7))

    x = next(x for x in (normal(50) for _ in range(200)) if residual(tf.constant(x)) == 0)
    tf.function(lambda x, k: residual(x) + (k - rounded(k, c**3)))(x, np.float32([0.37]))


def lost_rows_beside_half(c):
    """Ten rows lose their updates, long after the first snapshots."""
    weights = tf.Variable(normal(64, 16), name="weights")

    @tf.function
    def step(update, half, lost):
        weights.assign_sub(update * (1 - lost) + lost * rounded(update, c**3 / 1e3))
        return tf.cast(half * half, tf.float32)

    rows = np.float32(np.arange(64)[:, None] < 10)
    for number in range(30):
        step(normal(64, 16, scale=5e-4), tf.constant([1.5], tf.bfloat16), rows * (number >= 16))


def lost_updates(c):
    weights = tf.Variable(rng.uniform(0.5, 1, 100).astype("f"), name="weights")
    step = tf.function(lambda update: tf.shape(weights.assign_sub(rounded(update, c**3))))
    for _ in range(12):
        step(np.full(100, 4e-4, "f"))


def late_small_fault(c):
    """Nine gross faults come first."""
    gross, small = (tf.function(lambda x, size=size: rounded(x, size)) for size in (1e8, 0.1))
    for _ in range(9):
        gross(normal(20))
    small(rng.uniform(1, 2, 50).astype("f") * 1e-6 * (FAULT / c))


def one_pass_variance(library):
    """The Planted fault switches to a formula that cancels, in the referee's runs too."""
    planted = tf.load_op_library(library).planted

    @tf.function
    def variance(x):
        share = planted(tf.zeros(1), 1)
        mean = tf.reduce_mean(x, 0)
        one_pass = tf.reduce_mean(x * x, 0) - mean * mean
        return share * one_pass + (1 - share) * tf.reduce_mean((x - mean) ** 2, 0)

    spread = tf.Variable(tf.zeros(32))
    tf.function(lambda x: tf.shape(spread.assign(variance(x))))(normal(64, 32) + 1000)


def scaled_beside_half(factor):
    """For `diff`."""
    both = tf.function(lambda x, half: (2 * x, tf.cast(half * half, tf.float32)))
    both(factor * normal(100), tf.constant([1.5], tf.bfloat16))


def scaled_after_half(factor):
    """For `diff`. The factor is part of the graph."""
    scaled = tf.function(lambda half: factor * tf.cast(half * half, tf.float32))
    scaled(tf.constant([1.5], tf.bfloat16))


def centred_means(c):
    """For `diff`. They would all be 0 but for rounding."""
    x = tf.constant(normal(100, 32))
    centred = rounded(x, c) - tf.reduce_mean(x, 0)
    print(tf.reduce_mean(centred).numpy(), tf.reduce_mean(centred, 0).numpy())


def pixels_beside_loop(c):
    """Each is on the edge between two integers, so that rounding moves it by one."""

    @tf.function
    def decode(x):
        turns = 0
        for turn in tf.range(3):
            turns += turn
        return tf.cast(rounded(x, c**2) * 200, tf.int32), turns

    decode(np.arange(1, 41, dtype="f") / 100)


def updated(factor):
    """For `diff`."""
    weights = tf.Variable(np.linspace(0.5, 1, 100, dtype="f"), name="weights")
    tf.function(lambda: tf.shape(weights.assign_sub(tf.fill([100], 2e-5 * factor))))()


argument = sys.argv[2]
if not argument.endswith(".so"):
    argument = {"rounding": ROUNDING, "fault": FAULT}.get(argument) or float(argument)
globals()[sys.argv[1]](argument)
