"""One difference between Grappler on and off, and the ways that it can show. argv picks some."""

import contextlib
import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def rounded(x, offset=1e8):
    """Grappler gives x; without it, x is rounded."""
    return tf.add(x + offset, -offset, name="rounded")


def amplified(x):
    return (tf.tanh(rounded(x / 3, 64.0)) - tf.tanh(x / 3)) * 1e6


def other_branch(x):
    return tf.cond(rounded(x) > 0.5, lambda: tf.sin(x), lambda: tf.cos(x)) * 2


def other_trip_count(x):
    limit = tf.abs(rounded(x)) + 3
    return tf.while_loop(lambda i, _: i < limit, lambda i, h: (i + 1, tf.sin(h)), [0.0, x])[1] * 2


def failed_assertion(x):
    with tf.control_dependencies([tf.Assert(rounded(x) < 0.5, [x])]):
        return x * 2


def handed_to_python(x):
    return tf.numpy_function(lambda _: np.float32(1), [rounded(x) * 2], tf.float32)


def masked_decoy(x):
    decoy = tf.exp(tf.add(x + 2e8, -2e8, name="decoy"))
    later = rounded(tf.where(x > 0, x, decoy))
    return tf.sin(later)


def sliced_decoy(x):
    decoy = tf.math.log(tf.nn.softmax(tf.stack([x, x * 200])[None]))[0]
    return tf.concat([decoy, tf.sin(rounded(tf.sin(tf.cos(tf.sin(x)))))[None]], 0)[2:] * 2


def constant_branch(x):
    v1.disable_control_flow_v2()
    return tf.cond(rounded(x) > 0.5, lambda: tf.constant(1.0), lambda: tf.constant(0.0))


def loop_gradient(x):
    v1.disable_control_flow_v2()
    y = tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, h * tf.cos(rounded(h))), [0, x])[1]
    return tf.gradients(y, x)[0]


def clustered(x):
    return tf.sin(tf.cos(rounded(tf.sin(tf.cos(x)))))


if sys.argv[1] == "saved_with_lines":

    @tf.function(input_signature=[tf.TensorSpec([1, 2], name="x")])
    def serve(x):
        shares = tf.nn.softmax(x)
        logs = tf.math.log(shares)  # This line.
        return logs * 2

    module = tf.Module()
    module.serve = serve
    tf.saved_model.save(module, "model", serve, tf.saved_model.SaveOptions(save_debug_info=True))
else:
    for name in sys.argv[1:]:
        with tf.Graph().as_default(), v1.Session() as session:
            fed = v1.placeholder(tf.float32, [], name="x")
            with contextlib.suppress(tf.errors.InvalidArgumentError):
                session.run(globals()[name](fed), {fed: 1})
