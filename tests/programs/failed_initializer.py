"""One initializer fails, and another variable gets an update that only Grappler gets right.

argv[1] is "resource" or "reference".
"""

import contextlib
import sys

from v1 import tf

is_resource = sys.argv[1] == "resource"
x = tf.placeholder(tf.float32, [], name="x")
weights = [tf.Variable(0.0, use_resource=is_resource, name=f"weight_{i}") for i in range(5)]
unset = tf.Variable(tf.check_numerics(x, "x"), use_resource=is_resource, name="weight_2_unset")
update = weights[3].assign_add((x + 1e8) + (-1e8)).op
with tf.Session() as session:
    session.run(tf.variables_initializer(weights))
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        session.run(unset.initializer, {x: float("nan")})
    session.run([update, x * 2], {x: 1})
