"""A variable gets an update that only Grappler gets right, and then cannot be read.

argv[1] is "reset", which clears it, or "clash", where one of another type shares its name.
"""

import contextlib
import sys

from v1 import tf


def variable(name, value):
    dtype = tf.constant(value).dtype
    handle = tf.raw_ops.VarHandleOp(dtype=dtype, shape=[], shared_name="shared", name=name)
    tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype, name=f"{name}/read")
    return handle, tf.raw_ops.AssignVariableOp(resource=handle, value=value)


x = tf.placeholder(tf.float32, [], name="x")
doubled = x * 2
weight, set_weight = variable("weight", 0.0)
_, set_count = variable("count", 0)
update = tf.raw_ops.AssignAddVariableOp(resource=weight, value=(x + 1e8) + (-1e8))
with tf.Session() as session:
    session.run(set_weight)
    if sys.argv[1] == "clash":
        with contextlib.suppress(tf.errors.InvalidArgumentError):
            session.run(set_count)
    # The last update, which alone differs, comes between two of the regular looks.
    for value in [0] * 40 + [1]:
        session.run([update, doubled], {x: value})
    if sys.argv[1] == "reset":
        tf.Session.reset("")
        with contextlib.suppress(tf.errors.CancelledError):
            session.run(doubled, {x: 0})
