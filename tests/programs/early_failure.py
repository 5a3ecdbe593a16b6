"""Dies of a missing file, in the kind of code that argv[1] names.

With argv[2] = "late", it computes a result first.
"""

import pathlib
import sys

import tensorflow as tf

kind, is_late = sys.argv[1], sys.argv[2:] == ["late"]
if kind == "session":
    tf.compat.v1.disable_eager_execution()
    weight = tf.compat.v1.Variable(2.0)
    session = tf.compat.v1.Session()
    session.run(weight.initializer)
    if is_late:
        session.run(weight * 3)
    session.run(tf.io.read_file("absent"))
else:
    weight = tf.Variable(tf.random.normal([]) if kind == "python" else 2.0)
    run = tf.function if kind == "function" else lambda code: code
    if is_late:
        print(run(lambda: weight * 3)())
    if kind == "data":
        tf.lookup.experimental.DenseHashTable(tf.int64, tf.int64, 0, -1, -2)
        iter(tf.data.Dataset.range(3)).get_next_as_optional().get_value()
    if kind in ("python", "data"):
        pathlib.Path("absent").read_text()
    run(tf.io.read_file)(tf.constant("absent"))
