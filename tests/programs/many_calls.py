"""Makes argv[1] scalar calls, of a graph whose names are argv[2] and whose last call fails."""

import contextlib
import sys

import numpy as np
from v1 import tf

x = tf.placeholder(tf.float32, [], name="x")
cancelled = tf.identity((x + 1e8) + (-1e8), name="cancelled")
checked = tf.check_numerics(x, sys.argv[2])
with tf.Session() as session:
    call = session.make_callable(cancelled, [x])
    for step in range(int(sys.argv[1])):
        call(step % 1000)
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        session.run(checked, {x: np.nan})
