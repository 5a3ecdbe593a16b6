"""A batch norm whose reserve spaces leave one call, and go into the gradient's.

Usage: workspaces.py NAME [LIBRARY]
"""

import sys

import numpy as np
import tensorflow as tf

images = np.random.RandomState(0).normal(1, 2, (2, 4, 4, 8)).astype("f")
ones = np.ones(8, "f")


def forward(x, scale):
    return tf.raw_ops.FusedBatchNormV3(x=x, scale=scale, offset=ones, mean=[], variance=[])


def backward(x, spaces):
    first, second, third = spaces
    return tf.raw_ops.FusedBatchNormGradV3(
        y_backprop=x * x,
        x=x,
        scale=ones,
        reserve_space_1=first,
        reserve_space_2=second,
        reserve_space_3=third,
    )


def nested_functions():
    inner = tf.function(lambda x, scale: forward(x, scale).y)
    outer = tf.function(lambda x, scale: 2 * inner(x, scale))
    scale = tf.Variable(ones)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(outer(tf.constant(images), scale) * images)
    tape.gradient(loss, scale).numpy()


def eager_ops():
    outputs = forward(tf.constant(images), ones)
    tf.function(lambda: tf.constant(0))()
    backward(tf.constant(images), outputs[3:]).x_backprop.numpy()


def session():
    """With the library, a Planted op can spoil the reserve spaces and nothing else."""
    with tf.Graph().as_default(), tf.compat.v1.Session() as running:
        x = flat = tf.compat.v1.placeholder(tf.float32, [images.size])
        if sys.argv[2:]:
            flat = tf.load_op_library(sys.argv[2]).planted(x, 1)
        outputs = forward(tf.reshape(flat, images.shape), ones)
        _, *spaces = running.run([outputs.y, *map(tf.identity, outputs[3:])], {x: images.ravel()})
        fed = [tf.compat.v1.placeholder(tf.float32) for _ in spaces]
        running.run(backward(tf.constant(images), fed).x_backprop, dict(zip(fed, spaces)))


globals()[sys.argv[1]]()
