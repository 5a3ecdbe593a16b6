"""Runs one random graph for each seed, with Planted ops at random places.

usage: random_graphs.py LIBRARY FIRST_SEED SEEDS. The graphs have branches, loops, nested loops,
nested functions, lists and variables. They are built in turn for a Session with either kind of
control flow, as a function, as eager code and as a dataset's map. It prints, for each, the ids of
the Planted ops that run. Id N is node `planted_N`. In a loop, N + k is its pass k, and N + 10j + k
is that in pass j - 1 of an outer loop.
"""

import functools
import json
import random
import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
planted = tf.load_op_library(sys.argv[1]).planted
SIZE = 6
STYLES = ["old_session", "session", "function", "eager", "map"]


class Maker:
    """Every value reaches the result with a slope near 1, so no fault can fade away."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.ids = []
        self.next_id = 100_000 * seed + 100

    def plant(self, x, passes=(0,), index=0, runs=True):
        self.next_id += 100
        if tf.executing_eagerly():
            passes = [int(index)]
        self.ids += [self.next_id + k for k in passes if runs]
        y = planted(x, self.next_id + index, name=f"planted_{self.next_id}")
        return tf.reshape(y, [SIZE])

    def plain(self, x, other):
        vector = np.float32([self.random.uniform(-1, 1) for _ in range(SIZE)])
        return self.random.choice(
            [
                lambda: x + vector,
                lambda: (x + 2.0) * 1.25 - 2.5,
                lambda: x + 0.1 * tf.sin(other),
                lambda: tf.reverse(x, [0]),
                lambda: tf.nn.bias_add(tf.matmul(x[None], tf.eye(SIZE)), vector)[0],
                lambda: tf.concat(tf.split(x, 2)[::-1], 0),
                lambda: x + 0.1 * tf.math.log(tf.nn.softmax(tf.tanh(other))),
            ]
        )()

    def branch(self, x, other):
        taken = self.random.random() < 0.5
        condition = tf.reduce_max(tf.abs(other)) < (1e9 if taken else -1)

        def side(runs):
            return lambda: self.plant(self.plain(x, other), runs=runs)

        return tf.cond(condition, side(taken), side(not taken))

    def loop(self, x, other):
        def body(i, h):
            return i + 1, self.plant(self.plain(h, other), range(3), i)

        return tf.while_loop(lambda i, _: i < 3, body, [0, x])[1]

    def nested(self, x, other):
        passes = [10 * j + k for j in (1, 2, 3) for k in (0, 1)]

        def outer(j, rows):
            def inner(k, h):
                return k + 1, self.plant(self.plain(h, other), passes, 10 * j + 10 + k)

            # The inner loops do not wait for each other, so they may run in any order.
            return j + 1, rows + tf.while_loop(lambda k, _: k < 2, inner, [0, x])[1] / 3

        return tf.while_loop(lambda j, _: j < 3, outer, [0, tf.zeros(SIZE)])[1]

    def listed(self, x, other):
        def body(i, rows):
            return i + 1, rows.write(i, self.plant(self.plain(x, other), range(3), i))

        rows = tf.while_loop(lambda i, _: i < 3, body, [0, tf.TensorArray(tf.float32, 3)])[1]
        return tf.reshape(tf.reduce_mean(rows.stack(), 0), [SIZE])

    def called(self, x, other):
        return tf.function(lambda a, b: self.plant(self.plain(a, b)), autograph=False)(x, other)

    def build(self, x, variable):
        values = [x]
        kinds = [self.plain] * 8 + [lambda x, _: self.plant(x)] * 2
        kinds += [self.branch, self.loop, self.nested, self.listed, self.called]
        for _ in range(25):
            values.append(self.random.choice(kinds)(values[-1], self.random.choice(values)))
        last = self.plant(values[-1])
        if variable is None or self.random.random() < 0.5:
            return last
        with tf.control_dependencies([variable.assign_add(last)]):
            return tf.identity(x)


def run(seed):
    maker, x = Maker(seed), np.linspace(-1, 1, SIZE, dtype=np.float32)
    style = STYLES[seed % len(STYLES)]
    (v1.disable_control_flow_v2 if style == "old_session" else v1.enable_control_flow_v2)()
    if style == "map":
        build = tf.autograph.experimental.do_not_convert(lambda x: maker.build(x, None))
        list(tf.data.Dataset.from_tensors(x).map(build))
        return maker.ids
    if style in ("function", "eager"):
        variable = tf.Variable(x)
        build = functools.partial(maker.build, variable=variable)
        (build if style == "eager" else tf.function(build, autograph=False))(tf.constant(x)).numpy()
        return maker.ids
    with tf.Graph().as_default(), v1.Session() as session:
        variable = v1.Variable(x, use_resource=seed % 2 == 0)
        fed = v1.placeholder(tf.float32, [SIZE])
        result = maker.build(fed, variable)
        session.run(variable.initializer)
        session.run(result, {fed: x})
    return maker.ids


first, count = map(int, sys.argv[2:])
print(json.dumps([run(seed) for seed in range(first, first + count)]))
