"""The models of the scored suite that were written without sight of the rules.

Their score means something only while no rule is tuned on them; see rounding_workload.py.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import initializers, layers, optimizers
from rounding_models import BATCH, CLASSES, cross_entropy, dense, labelled, normalise, squared_error
from rounding_switches import Switches
from rounding_workload import Job, Network, Traits, run_layers


def zipf_ids(job: Job, vocabulary: int, *shape: int) -> Any:
    """A few ids are common and most are rare. None is 0, which is kept for padding."""
    return (1 + (job.random.zipf(1.2, shape) - 1) % (vocabulary - 1)).astype("int32")


def logit_cross_entropy(labels: Any, logits: Any) -> Any:
    return cross_entropy(labels, logits, from_logits=True)


def mobile_net(job: Job) -> Traits:
    """An inverted residual block, with a depthwise convolution and squeeze-and-excitation."""
    width, wide = 16, 48
    options = {"padding": "same", "use_bias": False}
    stem = layers.Conv2D(width, 3, 2, kernel_initializer="he_normal", **options)
    expand = layers.Conv2D(wide, 1, kernel_initializer="he_normal", **options)
    depthwise = layers.DepthwiseConv2D(3, depthwise_initializer="he_normal", **options)
    squeeze, excite = layers.Dense(wide // 4, "relu"), layers.Dense(wide, "sigmoid")
    project, head = layers.Conv2D(width, 1, **options), layers.Dense(CLASSES, "softmax")
    norms = [layers.BatchNormalization(momentum=0.9) for _ in range(4)]

    def forward(images: Any, switches: Switches) -> Any:
        def norm(index: int, x: Any) -> Any:
            return normalise(norms[index], x, switches, training=job.is_training)

        x = keras.activations.hard_silu(norm(0, stem(tf.cast(images, tf.float32) / 127.5 - 1)))
        y = tf.nn.relu6(norm(1, expand(x)))
        y = tf.nn.relu6(norm(2, depthwise(switches.swap_axes(y))))
        y *= excite(squeeze(tf.reduce_mean(y, [1, 2], keepdims=True)))
        return dense(head, tf.reduce_mean(x + norm(3, project(y)), [1, 2]), switches)

    def batch() -> tuple[Any, Any]:
        patches, classes = labelled(job.normal(16, 4, 4, 3))
        pixels = 120 + 55 * patches.repeat(4, 1).repeat(4, 2) + 15 * job.normal(16, 16, 16, 3)
        return pixels.clip(0, 255).astype("uint8"), classes

    parts = [stem, expand, depthwise, squeeze, excite, project, *norms, head]
    optimizer = optimizers.SGD(0.05, momentum=0.9, nesterov=True, weight_decay=4e-5)
    return run_layers(job, Network(parts, batch, forward, cross_entropy, optimizer), Traits())


def gru_tagger(job: Job) -> Traits:
    """Tags each word of padded sentences, with a bidirectional GRU."""
    words, length = 500, 16
    table = layers.Embedding(words, 32)
    recurrent = layers.Bidirectional(layers.GRU(24, return_sequences=True))
    norm, head = layers.LayerNormalization(), layers.Dense(CLASSES)

    def forward(ids: Any, switches: Switches) -> Any:
        # The fault confuses batch-major with time-major.
        x = recurrent(switches.swap_axes(table(ids), 0, 1), mask=ids > 0)
        return dense(head, normalise(norm, x, switches), switches)

    def batch() -> tuple[Any, Any]:
        is_word = np.arange(length) < job.random.randint(5, length + 1, (length, 1))
        ids = zipf_ids(job, words, length, length) * is_word
        return ids, np.where(is_word, (ids + np.roll(ids, 1, 1)) % CLASSES, -1)

    def loss(tags: Any, logits: Any) -> Any:
        is_word = tf.cast(tags >= 0, tf.float32)
        return logit_cross_entropy(tf.maximum(tags, 0), logits) * is_word / tf.reduce_mean(is_word)

    optimizer = optimizers.Adam(2e-3, clipnorm=5.0)
    network = Network([table, recurrent, norm, head], batch, forward, loss, optimizer)
    return run_layers(job, network, Traits())


def bfloat16_decoder(job: Job) -> Traits:
    """A causal language model in mixed_bfloat16: one pre-norm block, with a gated feed-forward."""
    keras.mixed_precision.set_global_policy("mixed_bfloat16")
    tokens, length, width, heads = 128, 16, 64, 4

    def linear(units: int) -> Any:
        return layers.Dense(units, use_bias=False, kernel_initializer=small())

    def small() -> Any:
        return initializers.RandomNormal(stddev=0.02)

    table, positions = (layers.Embedding(rows, width, small()) for rows in (tokens, length))
    project, merge = linear(3 * width), linear(width)
    gate, widen, narrow, head = linear(2 * width), linear(2 * width), linear(width), linear(tokens)
    norms = [layers.LayerNormalization() for _ in range(3)]
    causal = np.triu(np.full((length, length), -1e9, "f"), 1)

    def attend(x: Any, switches: Switches) -> Any:
        query, key, value = tf.unstack(tf.reshape(project(x), [len(x), length, 3, heads, -1]), 3, 2)
        scores = tf.cast(tf.einsum("bqhd,bkhd->bhqk", query, key), tf.float32)
        weights = tf.nn.softmax(scores * (width / heads) ** -0.5 + causal)
        weights = tf.cast(switches.swap_axes(weights, 2, 3), value.dtype)
        return merge(tf.reshape(tf.einsum("bhqk,bkhd->bqhd", weights, value), x.shape))

    def forward(ids: Any, switches: Switches) -> Any:
        x = table(ids) + positions(tf.range(length))
        x += attend(normalise(norms[0], x, switches), switches)
        y = norms[1](x)
        x += narrow(tf.nn.silu(gate(y)) * widen(y))
        return tf.cast(head(norms[2](x)), tf.float32)

    def batch() -> tuple[Any, Any]:
        ids = zipf_ids(job, tokens, 8, length + 1)
        return ids[:, :-1], ids[:, 1:]

    parts = [project, merge, gate, widen, narrow, table, positions, *norms, head]
    optimizer = optimizers.AdamW(3e-4, weight_decay=0.1, beta_2=0.95, global_clipnorm=1.0)
    network = Network(parts, batch, forward, logit_cross_entropy, optimizer)
    return run_layers(job, network, Traits(precision="bfloat16"))


def experts(job: Job) -> Traits:
    """A mixture of experts for regression, which routes each token to the top two of eight."""
    length, width, count, targets = 16, 32, 8, 4
    embed, norm = layers.Dense(width), layers.LayerNormalization()
    router, head = layers.Dense(count, "softmax"), layers.Dense(targets)
    widen = layers.EinsumDense("btw,ewh->bteh", (length, count, 2 * width), "gelu", "eh")
    narrow = layers.EinsumDense("bteh,ehw->btew", (length, count, width))

    def forward(features: Any, switches: Switches) -> Any:
        x = embed(switches.swap_axes(features))
        y = normalise(norm, x, switches)
        gates, chosen = tf.math.top_k(dense(router, y, switches), 2)
        gates /= tf.reduce_sum(gates, -1, keepdims=True)
        # Every expert sees every token, which keeps the shapes static.
        answers = tf.gather(narrow(widen(y)), chosen, batch_dims=2)
        return dense(head, x + tf.reduce_sum(gates[..., None] * answers, 2), switches)

    def batch() -> tuple[Any, Any]:
        x = job.normal(8, length, length)
        return x, np.where(x[..., -1:] > 0, np.sin(x[..., :targets]), x[..., :targets] ** 2)

    parts = [router, embed, norm, widen, narrow, head]
    network = Network(parts, batch, forward, squared_error, optimizers.Adam(5e-4, beta_2=0.98))
    return run_layers(job, network, Traits())


def deep_fm(job: Job) -> Traits:
    """Predicts rare clicks with a linear part, a factorisation machine and a deep tower."""
    rows, fields, values = 4 * BATCH, 8, 400
    factors = layers.Embedding(fields * values, fields, initializers.TruncatedNormal(stddev=0.1))
    wide = layers.Embedding(fields * values, 1, "zeros")
    first, second = layers.Dense(64, "relu"), layers.Dense(32, "relu")
    head = layers.Dense(1, bias_initializer=initializers.Constant(-2.5))

    def forward(features: Any, switches: Switches) -> Any:
        ids, counts = features[:, :fields] + values * tf.range(fields), features[:, fields:]
        x = switches.swap_axes(factors(ids))
        pairs = 0.5 * (tf.square(tf.reduce_sum(x, 1)) - tf.reduce_sum(tf.square(x), 1))
        deep = tf.concat([tf.reshape(x, [rows, -1]), tf.math.log1p(tf.cast(counts, tf.float32))], 1)
        logit = head(dense(second, dense(first, deep, switches), switches))
        logit += tf.reduce_sum(wide(ids), 1) + tf.reduce_sum(pairs, 1, keepdims=True)
        return tf.sigmoid(logit)

    def batch() -> tuple[Any, Any]:
        ids = zipf_ids(job, values, rows, fields)
        counts = job.random.lognormal(1, 1.5, (rows, 4)).astype("int32")
        clicks = job.random.rand(rows, 1) < np.where(ids[:, :1] == 1, 0.25, 0.04)
        return np.hstack([ids, counts]), clicks.astype("f")

    parts, loss = [factors, wide, first, second, head], keras.losses.binary_crossentropy
    return run_layers(job, Network(parts, batch, forward, loss, optimizers.Adagrad(0.05)), Traits())
