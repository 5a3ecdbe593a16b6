"""Real differences, each in the middle of a network of over 200 nodes.

usage: buried.py STYLE CASE... A case's ops are in the scope `fault`. They differ in the second of
its two calls; in a loop, in pass 2 alone.
"""

import contextlib
import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
random = np.random.RandomState(0)
WIDTH, DEPTH = 8, 22
X = np.float32(random.randn(4, WIDTH))


def conv(x):
    kernel, bias = tf.ones([1, 1, 1, 1]), tf.ones([1])
    return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, [1, 1, 1, 1], "SAME"), bias))


# Each has its ops, an input on which they differ, and one on which they do not.
CASES = {
    "cholesky": (tf.linalg.cholesky, [[1, 2], [2, 1]], [[2, 1], [1, 2]]),
    "max_of_nan": (tf.reduce_max, [1, np.nan, 2], [1, 3, 2]),
    "integer_mean": (lambda x: tf.reduce_mean(tf.cast(x, tf.int32)), [2**30] * 2, [2, 4]),
    "log_softmax": (lambda x: tf.math.log(tf.nn.softmax(x)), [[0, 200]], [[0, 0]]),
    "cancellation": (lambda x: (x + 1e8) + (-1e8), [1], [0]),
    "conv_on_nan": (conv, np.full([1, 2, 2, 1], np.nan), np.ones([1, 2, 2, 1])),
}


def layers(h):
    for _ in range(DEPTH):
        weights = np.float32(np.linalg.qr(random.randn(WIDTH, WIDTH))[0])
        h = tf.tanh(tf.nn.bias_add(tf.matmul(h, weights), np.float32(random.randn(WIDTH) / 20)))
    return h


class Case:
    def __init__(self, name):
        self.operate, harmful, harmless = CASES[name]
        self.harmful, self.harmless = np.float32(harmful), np.float32(harmless)

    def fault(self, h, special):
        # The network's values lie within (-1, 1), so this is times 1, which no optimiser knows.
        special = special * tf.cos(tf.floor(tf.reduce_min(tf.abs(h))))
        with tf.name_scope("fault"):
            value = self.operate(special)
        return tf.tanh(h + tf.reduce_sum(tf.cast(value, tf.float32)) / 400)

    def looped(self, h, special):
        def body(i, h):
            both = tf.stack([tf.constant(self.harmless), special])
            return i + 1, self.fault(tf.tanh(h * 1.1), both[tf.cast(tf.equal(i, 2), tf.int32)])

        return tf.while_loop(lambda i, _: i < 5, body, [0, h])[1]

    def session(self, middle=None):
        with tf.Graph().as_default(), v1.Session() as session:
            x, special = (v1.placeholder(tf.float32, one.shape) for one in (X, self.harmful))
            result = layers((middle or self.fault)(layers(x), special))
            for value in (self.harmless, self.harmful):
                with contextlib.suppress(tf.errors.InvalidArgumentError):
                    session.run(result, {x: X, special: value})

    def session_loop(self):
        self.session(self.looped)

    def function_loop(self):
        function = tf.function(lambda x, s: layers(self.looped(layers(x), s)), autograph=False)
        for value in (self.harmless, self.harmful):
            function(X, value)

    def keras(self, use=lambda model: model.predict(X, verbose=0)):
        import keras

        def dense():
            return [keras.layers.Dense(WIDTH, "tanh", True, "orthogonal") for _ in range(DEPTH)]

        keras.utils.set_random_seed(0)
        special = tf.Variable(self.harmless, trainable=False)
        fault = keras.layers.Lambda(lambda h: self.fault(h, special), output_shape=(WIDTH,))
        model = keras.Sequential([keras.Input([WIDTH]), *dense(), fault, *dense()])
        model.compile(keras.optimizers.SGD(0.5), "mse")
        use(model)
        special.assign(self.harmful)
        use(model)

    def keras_fit(self):
        self.keras(lambda model: model.fit(X, X, verbose=0))


for name in sys.argv[2:]:
    getattr(Case(name), sys.argv[1])()
