"""Everyday errors, each in a call of its own."""

import contextlib

import numpy as np
from v1 import tf

x = tf.placeholder(tf.float32, name="x")
unset = [tf.Variable(1.0, use_resource=is_resource) for is_resource in (False, True) * 2]
failing = [
    tf.nn.relu(tf.nn.bias_add(tf.matmul(x, tf.ones([4, 5])), tf.ones(5))),
    tf.nn.relu(tf.nn.bias_add(tf.matmul(x, tf.ones([3, 5])), x[0])),
    tf.nn.relu(tf.nn.conv2d(x[None, None], tf.ones([1, 1, 2, 2]), [1, 1, 1, 1], "SAME") + 1),
    x + tf.ones([4, 5]) + tf.ones([4, 5]),
    tf.reshape(x, [7]),
    tf.concat([x, tf.ones([4, 5])], 0),
    tf.gather(x, [1, 9]),
    x[5],
    tf.linalg.inv(tf.matmul(x, x, transpose_b=True)),
    tf.check_numerics(x / 0, "the ratio"),
    tf.debugging.assert_less(x / 3, 0.1, message="third"),
    tf.debugging.assert_equal(x, 2.0),
    tf.while_loop(lambda i: i < 9, lambda i: i + tf.reshape(tf.cast(x[i, 0], tf.int32), []), [0]),
    tf.strings.to_number(tf.as_string(x) + "!"),
    tf.placeholder(tf.float32, name="first") + tf.placeholder(tf.float32, name="second"),
    tf.add_n([variable * 2 for variable in unset[::2]]),
    tf.add_n([variable * 2 for variable in unset[1::2]]),
]
with tf.Session() as session:
    session.run(x * 2, {x: 1})
    for fetch in failing:
        with contextlib.suppress(tf.errors.OpError):
            session.run(fetch, {x: np.ones((2, 3))})
            raise SystemExit(f"{fetch} did not fail")
