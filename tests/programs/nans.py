"""Programs in which a NaN or an infinity turns up. argv picks some."""

import contextlib
import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
GOOD = np.float32([[1, 2, 3]])


def run(build, *feeds):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [1, 3], name="x")
        fetches = build(x)
        session.run(v1.global_variables_initializer())
        for feed in feeds:
            with contextlib.suppress(tf.errors.InvalidArgumentError):
                session.run(fetches, {x: feed})


def masked(x):
    return tf.where([[True, True, False]], x, tf.fill([1, 3], -np.inf), name="mask")


def after_a_mask():
    def build(x):
        logits = masked(x)
        root = tf.sqrt(tf.reduce_sum(tf.nn.softmax(logits) * x), name="root")
        return logits, tf.tanh(root * 2, name="loss")

    run(build, GOOD, -GOOD)


def only_a_mask():
    run(lambda x: (masked(x), tf.nn.softmax(masked(x))), GOOD)


def masked_nan():
    def build(x):
        safe = tf.where(x > 0, tf.math.log(x, name="guarded"), tf.math.acos(x, name="unguarded"))
        return tf.reduce_sum(safe)

    run(build, [[1, -0.5, 2]], [[1, -2, 2]])


def in_a_feed():
    run(lambda x: tf.reduce_sum(tf.exp(x)), GOOD, [[1, np.nan, 3]])


def zero_times_infinity():
    run(
        lambda x: tf.reduce_sum(tf.multiply(x, tf.math.log(x, name="log"), name="entropy")),
        GOOD - 1,
    )


def overflow():
    run(lambda x: tf.reduce_sum(tf.exp(x, name="exp")), GOOD, GOOD * 100)


def overflow_beside_a_mask():
    run(lambda x: tf.exp(masked(x), name="exp"), GOOD, GOOD * 100)


def behind_a_changed_mask():
    run(lambda x: masked(tf.math.log(x, name="log")), GOOD, GOOD - 1)


def one_sliced_away():
    def build(x):
        first = tf.sqrt(x, name="unused")
        return tf.concat([first, tf.math.log(tf.sin(tf.sin(x)), name="log")], 0)[1:]

    run(build, -GOOD)


def checked():
    run(lambda x: tf.debugging.check_numerics(tf.sqrt(x, name="root") + 1, "checked"), GOOD, -GOOD)


def in_a_histogram():
    run(lambda x: v1.summary.histogram("spread", tf.sqrt(x, name="root") + 1), GOOD, -GOOD)


def in_a_loop():
    def build(x):
        def body(i, total):
            return i + 1, total + tf.sqrt(x - tf.cast(i, tf.float32) + 1.5, name="root")

        return tf.while_loop(lambda i, _: i < 6, body, [0, x])[1]

    run(build, GOOD)


def poisoned_weight():
    """The loss is finite in the step that ruins the weight, which is the last."""
    weight = tf.Variable(GOOD, name="weight")

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.sqrt(tf.square(weight - x), name="distance"))
        weight.assign_sub(0.0625 * tape.gradient(loss, weight))
        return loss

    step(tf.constant(GOOD + 1))
    assert np.isfinite(step(tf.constant(GOOD + 0.0625)))


def keras_fit():
    import keras

    keras.utils.set_random_seed(0)
    root = keras.layers.Lambda(lambda x: tf.sqrt(x, name="root"))
    model = keras.Sequential([keras.Input([3]), root, keras.layers.Dense(1)])
    model.compile("adam", "mse")
    x = np.concatenate([GOOD] * 5 + [-GOOD, GOOD])
    model.fit(x, x[:, :1], batch_size=1, shuffle=False, verbose=0)


for name in sys.argv[1:]:
    globals()[name]()
