"""A Session refuses a later node, whose type does not fit its input."""

import contextlib

from v1 import tf

session = tf.Session()
x = tf.constant(1.0)
session.run(x)
y = -x
y.op._set_attr("T", tf.AttrValue(type=tf.int32.as_datatype_enum))
with contextlib.suppress(tf.errors.OpError):
    session.run(y)
