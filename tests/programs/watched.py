"""Graphs to watch. Usage: watched.py GRAPH [URL [gated]]

With a URL, TensorFlow's own debugger watches the named nodes. It prints each run's result.
"""

import sys

import numpy as np
from v1 import tf

x = tf.placeholder(tf.float32, [None], name="x")
feeds = [[1, 2, 3], [4, 0, -1]]


def small():
    weights = tf.Variable([1.0, 2.0, 3.0], name="weights", use_resource=True)
    scaled = tf.multiply(x, weights, name="layer/scaled")
    return tf.reduce_sum(tf.log(scaled, name="layer/log"), name="total"), [
        "layer/scaled",
        "layer/log",
    ]


def large():
    """A 50 MB tensor, two million short strings, and a constant of 5 MB."""
    del feeds[1:]
    count = tf.size(x) - 2
    wide = tf.tile(x[:1], [12_500_000], name="wide")
    words = tf.tile(tf.constant(["ab", "c"]), [count * 1_000_000], name="words")
    table = tf.constant(np.arange(1_250_000, dtype="f"), name="table")
    closed = tf.negative(x, name="closed")
    parts = [tf.reduce_max(wide), tf.gather(table, count), tf.reduce_max(closed)]
    parts.append(tf.cast(tf.reduce_max(tf.strings.length(words)), tf.float32))
    return tf.add_n(parts, name="total"), ["wide", "words", "closed", "total"]


def loop():
    def body(index, value):
        return index + 1, tf.multiply(value, 2.0, name="double")

    return tf.while_loop(lambda index, _: index < 3, body, [0, x], name="loop")[1], []


def fused():
    product = tf.matmul(tf.reshape(x, [1, 3]), tf.eye(3) * 2, name="product")
    return tf.nn.relu(tf.nn.bias_add(product, [1.0] * 3, name="biased"), name="relu") + x, []


def tiny():
    return tf.identity(tf.bitcast(tf.cast(tf.abs(x), tf.int32), tf.float32, name="denormal")), []


def odd():
    return tf.negative(tf.cumsum(x, name="long" * 100), name="a/../../../../escaped") + x, []


result, nodes = globals()[sys.argv[1]]()
options = tf.RunOptions()
for node in nodes if len(sys.argv) > 2 else []:
    op = "DebugIdentity(gated_grpc=true)" if "gated" in sys.argv else "DebugIdentity"
    options.debug_options.debug_tensor_watch_opts.add(
        node_name=node, debug_ops=[op], debug_urls=[sys.argv[2]]
    )
if "counts" in sys.argv:
    for watch in options.debug_options.debug_tensor_watch_opts:
        watch.debug_ops[:] = ["DebugNumericSummary"]
if sys.argv[-1].startswith("file"):
    del feeds[:-1]
with tf.Session() as session:
    if tf.global_variables():
        session.run(tf.global_variables_initializer())
    for feed in feeds:
        print(session.run(result, {x: feed}, options), flush=True)
