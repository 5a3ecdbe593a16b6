"""One call with a difference in its middle: `resnet`, `compiled_resnet`, `loop`, or a chain of
about that many nodes."""

import sys
from typing import Any

import numpy as np
import tensorflow as tf

random = np.random.default_rng(0)


def fault(x: Any) -> Any:
    return tf.add(x + 1e8, -1e8, name="fault")


def resnet(is_compiled: bool) -> None:
    import keras

    keras.utils.set_random_seed(0)
    whole = keras.applications.ResNet50(weights=None, classifier_activation=None)
    middle = whole.get_layer("conv4_block3_out").output
    front, back = keras.Model(whole.input, middle), keras.Model(middle, whole.output)
    predict = tf.function(lambda x: back(fault(front(x))), jit_compile=is_compiled)
    predict(random.random([1, 224, 224, 3], np.float32))


def loop(iterations: int) -> None:
    def body(i: Any, total: Any, x: Any) -> Any:
        return i + 1, total / 2 + tf.cond(i == iterations - 3, lambda: fault(x), lambda: x), x

    tf.function(lambda x: tf.while_loop(lambda i, *_: i < iterations, body, [0, 0.0, x])[1])(
        tf.constant(1.0)
    )


def chain(nodes: int) -> None:
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = h = tf.compat.v1.placeholder(tf.float32, [256])
        for layer in range(nodes // 3):
            h = tf.abs(h) + random.random(256, np.float32) / 1000
            h = fault(h * 2) if layer == nodes // 6 else h
        session.run(h, {x: random.random(256)})


if sys.argv[1].endswith("resnet"):
    resnet(sys.argv[1] == "compiled_resnet")
elif sys.argv[1] == "loop":
    loop(50_000)
else:
    chain(int(sys.argv[1]))
