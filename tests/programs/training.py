"""Iterates a chaotic map in a variable. Grappler changes the rounding of each step, a little with
argv[1] = "small" and a lot with "large". Further arguments are values to start from."""

import sys

from v1 import tf

offset = {"small": 8.0, "large": 1e8}[sys.argv[1]]
state = tf.Variable([float(start) for start in sys.argv[2:]] or 0.3, name="state")
rate = tf.placeholder(tf.float32, [], name="rate")
update = (rate * state * (1 - state) + offset) + (-offset)
step = tf.assign(state, update, name="step")
with tf.Session() as session:
    session.run(state.initializer)
    for _ in range(100):
        session.run(step, {rate: 3.9})
    session.run(state * 2)
