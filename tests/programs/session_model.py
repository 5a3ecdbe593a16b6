"""A Session serves sentences of several lengths, and converts its graph if asked to."""

import sys

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
rng = np.random.default_rng(0)
ids = tf.placeholder(tf.int64, (None, None), name="ids")
table = tf.Variable(rng.normal(size=(20, 4)).astype(np.float32), name="table")
logits = tf.reduce_mean(tf.gather(table, ids), 1, name="logits")
best = tf.argmax(logits, 1, name="best")

with tf.Session() as session:
    session.run(table.initializer)
    for length in (3, 5, 5):
        session.run([logits, best], {ids: rng.integers(0, 20, (2, length))})
    if sys.argv[1:]:
        import tf2onnx

        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["best"])
        for name, outputs in (("session", ["best:0", "logits:0"]), ("logits", ["logits:0"])):
            tf2onnx.convert.from_graph_def(
                frozen, input_names=["ids:0"], output_names=outputs, output_path=f"{name}.onnx"
            )
