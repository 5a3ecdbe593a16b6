"""One call that fails. A Planted op decides which of its ops does.

Usage: failing_ops.py LIBRARY NAME session|function
"""

import contextlib
import sys

import tensorflow as tf

library = tf.load_op_library(sys.argv[1])


def assertions(x):
    """0 fails the first, and 1 the second."""
    return [tf.Assert(x > 0.5, ["too small", x]), tf.Assert(x < 0.5, ["too large", x])]


def one_assertion(x):
    return [tf.Assert(x > 9, [tf.where(x > 0.5, "too large", "too small"), x])]


def gathers(x):
    index = tf.cast(x, tf.int32)
    total = tf.gather([1.0, 2.0], 7 - 7 * index) + tf.gather([1.0, 2.0, 3.0], 5 * index)
    return [tf.Assert(total > 0, [total])]


def inverses(x):
    """The two ops fail with the same words, once for each matrix."""
    matrices = tf.eye(2, batch_shape=[3])
    total = tf.linalg.inv(matrices * tf.floor(x)) + tf.linalg.inv(matrices * (1 - x))
    return [tf.Assert(tf.reduce_sum(total) > 0, [x])]


def rivals(x):
    """0 fails two gathers, and 1 fails an inverse."""
    index = 9 - 9 * tf.cast(x, tf.int32)
    total = tf.gather([1.0, 2.0], index) + tf.gather([1.0, 2.0, 3.0], index)
    return [tf.Assert(total + tf.linalg.det(tf.linalg.inv(tf.eye(2) * (1 - x))) > 0, [x])]


def both_inverses(x):
    """As `both`, with the same words."""

    def after(size):
        square = tf.fill(tf.repeat(tf.cast(size, tf.int32), 2), 1.0)
        return tf.fill([2, 2], tf.minimum(tf.reduce_sum(square @ square), 0))

    total = tf.linalg.inv(after(700 * x + 1)) + tf.linalg.inv(after(701 - 700 * x))
    return [tf.Assert(tf.reduce_sum(total) > 0, [x])]


def both(x):
    """Both always fail. The one that has less to compute first is the one that is reported."""

    def after(size):
        square = tf.fill(tf.repeat(tf.cast(size, tf.int32), 2), 1.0)
        return tf.reduce_sum(square @ square) < 0

    return [tf.Assert(after(700 * x + 1), ["one"]), tf.Assert(after(701 - 700 * x), ["other"])]


def step(x):
    with tf.control_dependencies(globals()[sys.argv[2]](library.planted(x, 1)[0])):
        return tf.identity(x)


with contextlib.suppress(tf.errors.InvalidArgumentError):
    if sys.argv[3] == "function":
        tf.function(step, autograph=False)(tf.zeros(1))
    else:
        config = tf.compat.v1.ConfigProto(
            inter_op_parallelism_threads=4, use_per_session_threads=True
        )
        with tf.Graph().as_default(), tf.compat.v1.Session(config=config) as session:
            fed = tf.compat.v1.placeholder(tf.float32, [1])
            session.run(step(fed), {fed: [0]})
    sys.exit("the call did not fail")
