"""Initializers fail, and another variable gets an update that only Grappler gets right.

argv[1] is "resource" or "reference"; argv[2] is how many fail.
"""

import contextlib
import sys

from v1 import tf

is_resource = sys.argv[1] == "resource"
x = tf.placeholder(tf.float32, [], name="x")
weights = [tf.Variable(0.0, use_resource=is_resource, name=f"weight_{i}") for i in range(5)]
checked = tf.check_numerics(x, "x")
unset = [
    tf.Variable(checked, use_resource=is_resource, name=f"weight_2_unset_{i}")
    for i in range(int(sys.argv[2]))
]
update = weights[3].assign_add((x + 1e8) + (-1e8)).op
with tf.Session() as session:
    session.run(tf.variables_initializer(weights))
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        session.run(tf.variables_initializer(unset), {x: float("nan")})
    session.run([update, x * 2], {x: 1})
