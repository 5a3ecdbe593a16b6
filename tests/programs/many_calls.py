"""Makes argv[1] scalar calls, of a graph whose names are argv[2] and whose last call fails."""

import contextlib
import sys

import numpy as np
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from v1 import tf

x = tf.placeholder(tf.float32, [], name="x")
cancelled = tf.identity((x + 1e8) + (-1e8), name="cancelled")
checked = tf.check_numerics(x, sys.argv[2])
with tf.Session() as session:
    # The public make_callable spends far longer in Python than in TensorFlow.
    options = CallableOptions(feed=[x.name], fetch=[cancelled.name])
    call = session._make_callable_from_options(options)
    for step in range(int(sys.argv[1])):
        call(np.array(step % 1000, np.float32))
    del call
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        session.run(checked, {x: np.nan})
