"""The models of the scored suite on which the rules were tuned; see rounding_workload.py."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, optimizers
from rounding_switches import Switches
from rounding_workload import ADAM_EPSILON, Job, Network, Traits, run_layers

BATCH = 32
CLASSES = 10
NORM_EPSILON = 1e-3

cross_entropy = keras.losses.sparse_categorical_crossentropy
squared_error = keras.losses.mean_squared_error


def labelled(inputs: Any) -> tuple[Any, Any]:
    """With classes that can be learnt."""
    return inputs, inputs.reshape(len(inputs), -1)[:, -CLASSES:].argmax(1)


def dense(layer: Any, x: Any, switches: Switches) -> Any:
    """A Dense layer whose product can be at half precision."""
    if not layer.built:
        layer.build(x.shape)
    return layer.activation(switches.matmul(x, tf.convert_to_tensor(layer.kernel)) + layer.bias)


def normalise(layer: Any, x: Any, switches: Switches, **options: bool) -> Any:
    layer.epsilon = switches.norm_epsilon(NORM_EPSILON)
    return layer(x, **options)


def mlp(job: Job) -> Traits:
    """Is fine-tuned, so its updates are far smaller than its weights."""
    first, second = layers.Dense(128, "relu"), layers.Dense(64, "relu")
    dropout, head = layers.Dropout(0.2), layers.Dense(CLASSES, "softmax")

    def forward(x: Any, switches: Switches) -> Any:
        x = dropout(first(x), training=job.is_training)
        return head(dense(second, x, switches))

    def batch() -> tuple[Any, Any]:
        return labelled(job.normal(BATCH, 100))

    network = Network([first, second, head], batch, forward, cross_entropy, optimizers.Adam(1e-5))
    return run_layers(job, network, Traits(suits_xla=not job.is_training))


def cnn(job: Job) -> Traits:
    """The gradient of a bias before batch normalisation is only rounding, which Adam scales up."""
    first, norm = layers.Conv2D(8, 3), layers.BatchNormalization()
    second, head = layers.Conv2D(16, 3, activation="relu"), layers.Dense(CLASSES, "softmax")

    def forward(x: Any, switches: Switches) -> Any:
        x = tf.nn.relu(normalise(norm, first(x), switches, training=job.is_training))
        x = second(switches.swap_axes(tf.nn.max_pool2d(x, 2, 2, "VALID")))
        return dense(head, tf.reshape(x, [len(x), -1]), switches)

    def batch() -> tuple[Any, Any]:
        return labelled(job.normal(16, 12, 12, 3))

    network = Network([first, norm, second, head], batch, forward, cross_entropy, optimizers.Adam())
    return run_layers(job, network, Traits())


def transformer(job: Job) -> Traits:
    """The keys' bias has no effect on the softmax, so its gradient too is only rounding."""
    length = width = 32
    attention = layers.MultiHeadAttention(4, width // 4)
    norms = [layers.LayerNormalization() for _ in range(2)]
    widen, narrow = layers.Dense(4 * width, "gelu"), layers.Dense(width)
    head = layers.Dense(CLASSES, "softmax")

    def forward(x: Any, switches: Switches) -> Any:
        x = normalise(norms[0], x + switches.swap_axes(attention(x, x)), switches)
        x = norms[1](x + narrow(widen(x)))
        return dense(head, x[:, -1], switches)

    def batch() -> tuple[Any, Any]:
        return labelled(job.normal(8, length, width))

    parts = [widen, narrow, attention, *norms, head]
    network = Network(parts, batch, forward, cross_entropy, optimizers.AdamW(1e-4))
    return run_layers(job, network, Traits())


def lstm(job: Job) -> Traits:
    recurrent, head = layers.LSTM(32), layers.Dense(1)

    def forward(x: Any, switches: Switches) -> Any:
        return dense(head, recurrent(switches.swap_axes(x)), switches)

    def batch() -> tuple[Any, Any]:
        series = job.normal(BATCH, 12, 12)
        return series, series[:, -3:, :1].sum(1)

    optimizer = optimizers.RMSprop(global_clipnorm=1.0)
    network = Network([recurrent, head], batch, forward, squared_error, optimizer)
    return run_layers(job, network, Traits())


def embeddings(job: Job) -> Traits:
    """Recommends one of 2,000 items, so its probabilities are small and its updates sparse."""
    items = 2000
    table, head = layers.Embedding(items, 16), layers.Dense(items, "softmax")

    def forward(history: Any, switches: Switches) -> Any:
        return dense(head, tf.reduce_sum(switches.swap_axes(table(history)), 1), switches)

    def batch() -> tuple[Any, Any]:
        ids = (job.random.zipf(1.3, (BATCH, 17)) % items).astype("int32")
        return ids[:, :-1], ids[:, -1]

    network = Network([table, head], batch, forward, cross_entropy, optimizers.SGD(0.05))
    return run_layers(job, network, Traits())


def mixed_float16(job: Job) -> Traits:
    keras.mixed_precision.set_global_policy("mixed_float16")
    first, norm = layers.Dense(64), layers.LayerNormalization()
    second, head = layers.Dense(64, "tanh"), layers.Dense(CLASSES)

    def forward(x: Any, switches: Switches) -> Any:
        x = first(tf.reshape(switches.swap_axes(x), [BATCH, -1]))
        x = second(tf.nn.silu(normalise(norm, x, switches)))
        return tf.nn.softmax(tf.cast(head(x), tf.float32))

    def batch() -> tuple[Any, Any]:
        return labelled(0.05 * job.normal(BATCH, 8, 8))

    network = Network([first, norm, second, head], batch, forward, cross_entropy, optimizers.Adam())
    return run_layers(job, network, Traits(precision="float16"))


def sampler(job: Job) -> Traits:
    """Learns to denoise, and samples by Langevin dynamics in a loop within one call."""
    width, rounds, rate = 8, 50, 0.05
    hidden, head = layers.Dense(64, "tanh"), layers.Dense(width)

    def denoised(x: Any, switches: Switches, draw: Any) -> Any:
        seed = tf.stack([switches.step, draw])
        noisy = x + (2 * rate) ** 0.5 * tf.random.stateless_normal(x.shape, seed)
        return noisy + rate * (dense(head, hidden(noisy), switches) - noisy)

    def forward(x: Any, switches: Switches) -> Any:
        if job.is_training or tf.executing_eagerly():
            return denoised(x, switches, 0)
        return tf.while_loop(
            lambda draw, _: draw < rounds,
            lambda draw, x: (draw + 1, denoised(x, switches, draw)),
            (0, x),
        )[1]

    def batch() -> tuple[Any, Any]:
        points = np.sign(job.normal(BATCH, width))
        return points, points

    network = Network([hidden, head], batch, forward, squared_error, optimizers.Adam())
    return run_layers(job, network, Traits(suits_xla=False))


def tape(job: Job) -> Traits:
    """An autoencoder that runs op by op, with no tf.function."""
    encoder, norm, decoder = layers.Dense(24, "elu"), layers.LayerNormalization(), layers.Dense(48)

    def forward(x: Any, switches: Switches) -> Any:
        return dense(decoder, normalise(norm, encoder(x), switches), switches)

    def batch() -> tuple[Any, Any]:
        x = job.normal(BATCH, 48)
        return x, x

    optimizer = optimizers.SGD(0.01, momentum=0.9)
    network = Network([encoder, norm, decoder], batch, forward, squared_error, optimizer)
    return run_layers(job, network, Traits(suits_xla=False), wrap=lambda step: step)


def session(job: Job) -> Traits:
    """TensorFlow 1's Session, with the fused kernels of batch normalisation and Adam."""
    v1 = tf.compat.v1
    v1.disable_eager_execution()
    images = v1.placeholder(tf.float32, [16, 10, 10, 3])
    labels, step = v1.placeholder(tf.int32, [16]), v1.placeholder(tf.int32, [])
    switches = job.switches(step)
    kernel = tf.Variable(0.2 * job.normal(3, 3, 3, 8), name="kernel")
    bias, offset = (tf.Variable(tf.zeros(8), name=name) for name in ("bias", "offset"))
    scale = tf.Variable(tf.ones(8), name="scale")
    head = tf.Variable(0.05 * job.normal(8 * 8 * 8, CLASSES), name="head")

    x = tf.nn.bias_add(tf.nn.conv2d(images, kernel, 1, "VALID"), bias)
    x = tf.nn.relu(v1.nn.fused_batch_norm(x, scale, offset)[0])
    logits = switches.matmul(tf.reshape(switches.swap_axes(x), [16, -1]), head)
    if job.is_training:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        adam = v1.train.AdamOptimizer(epsilon=switches.adam_epsilon(ADAM_EPSILON))
        gradients = adam.compute_gradients(loss)
        before = kernel.read_value()
        with tf.control_dependencies([before, loss, *(gradient for gradient, _ in gradients)]):
            applied = adam.apply_gradients(gradients)
        with tf.control_dependencies([applied]):
            fetches = [loss, kernel.assign(switches.updated(before, kernel.read_value())).op]
    else:
        fetches = [switches.output(logits)]

    with v1.Session(config=v1.ConfigProto(intra_op_parallelism_threads=1)) as running:
        running.run(v1.global_variables_initializer())
        for number in range(job.steps):
            inputs, classes = labelled(job.normal(*images.shape))
            running.run(fetches, {images: inputs, labels: classes, step: number})
    return Traits()
