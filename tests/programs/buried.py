"""A real difference in the middle of a network of over 200 nodes.

usage: buried.py CASE STYLE. Its ops are in the scope `fault`; in a loop, they differ in pass 2 alone.
"""

import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
case, style = sys.argv[1:3]
random = np.random.RandomState(0)
WIDTH, DEPTH = 8, 22


def conv(x):
    kernel, bias = tf.ones([1, 1, 1, 1]), tf.ones([1])
    return tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, [1, 1, 1, 1], "SAME"), bias))


# Each has its ops, an input on which they differ, and one on which they do not.
operate, harmful, harmless = {
    "cholesky": (tf.linalg.cholesky, [[1.0, 2], [2, 1]], [[2.0, 1], [1, 2]]),
    "max_of_nan": (tf.reduce_max, [1, np.nan, 2], [1.0, 3, 2]),
    "integer_mean": (lambda x: tf.reduce_mean(tf.cast(x, tf.int32)), [2.0**30] * 2, [2.0, 4]),
    "log_softmax": (lambda x: tf.math.log(tf.nn.softmax(x)), [[0.0, 200]], [[0.0, 0]]),
    "cancellation": (lambda x: (x + 1e8) + (-1e8), [1.0], [0.0]),
    "conv_on_nan": (conv, np.full([1, 2, 2, 1], np.nan), np.ones([1, 2, 2, 1])),
}[case]
harmful, harmless = np.float32(harmful), np.float32(harmless)


def fault(h, special):
    # The network's values lie within (-1, 1), so this adds nothing, which no optimiser can know.
    special = special + tf.floor(tf.reduce_min(tf.abs(h)))
    with tf.name_scope("fault"):
        value = operate(special)
    return tf.tanh(h + tf.reduce_sum(tf.cast(value, tf.float32)) / 400)


def looped(h, special):
    def body(i, h):
        chosen = tf.gather(tf.stack([tf.constant(harmless), special]), tf.cast(tf.equal(i, 2), tf.int32))
        return i + 1, fault(tf.tanh(h * 1.1), chosen)

    return tf.while_loop(lambda i, _: i < 5, body, [0, h])[1]


def layers(h):
    for _ in range(DEPTH):
        weights = tf.constant(np.float32(np.linalg.qr(random.randn(WIDTH, WIDTH))[0]))
        h = tf.tanh(tf.nn.bias_add(tf.matmul(h, weights), np.float32(random.randn(WIDTH) / 20)))
    return h


x = np.float32(random.randn(4, WIDTH))
middle = looped if style.endswith("loop") else fault
if style in ("session", "session_loop"):
    v1.disable_v2_behavior()
    fed = [v1.placeholder(tf.float32, value.shape) for value in (x, harmful)]
    result = layers(middle(layers(fed[0]), fed[1]))
    with v1.Session() as session:
        for special in (harmless, harmful):
            try:
                session.run(result, dict(zip(fed, (x, special))))
            except tf.errors.InvalidArgumentError:
                print("error")
elif style == "function_loop":
    function = tf.function(lambda x, special: layers(middle(layers(x), special)))
    for special in (harmless, harmful):
        function(x, special)
else:
    import keras

    class Fault(keras.layers.Layer):
        def call(self, h):
            return middle(h, tf.convert_to_tensor(self.special))

        def build(self, _):
            self.special = self.add_weight(shape=harmless.shape, trainable=False)
            self.special.assign(harmless)

    def dense():
        return [keras.layers.Dense(WIDTH, "tanh", kernel_initializer="orthogonal") for _ in range(DEPTH)]

    keras.utils.set_random_seed(0)
    layer = Fault()
    model = keras.Sequential([keras.Input([WIDTH]), *dense(), layer, *dense()])
    model.compile("sgd", "mse")
    model.fit(x, x, verbose=0)
    layer.special.assign(harmful)
    if style == "keras_fit":
        model.fit(x, x, verbose=0)
    else:
        model.predict(x, verbose=0)
