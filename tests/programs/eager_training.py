"""A GradientTape loop without tf.function. Usage: eager_training.py SOURCE STEPS [BAD_STEP]

SOURCE says where the batches come from: `numpy`, `dataset`, or one large `tensor`. In BAD_STEP, a
logarithm gets a negative number.
"""

import sys

import numpy as np
import tensorflow as tf

source, steps, bad_step = sys.argv[1], int(sys.argv[2]), int([*sys.argv, -1][3])
images = np.random.RandomState(0).rand(steps, 16, 32, 32, 3).astype("f")
kernel = tf.Variable(tf.random.normal([3, 3, 3, 32]) / 9, name="kernel")
weights = tf.Variable(tf.random.normal([32, 512]) / 9, name="weights")
batches = {
    "numpy": lambda: images,
    "dataset": lambda: tf.data.Dataset.range(steps).map(
        lambda _: tf.random.uniform(images.shape[1:])
    ),
    "tensor": lambda: iter(tf.constant(images)),
}[source]()

for step, batch in enumerate(batches):
    with tf.GradientTape() as tape:
        features = tf.nn.dropout(tf.nn.relu(tf.nn.conv2d(batch, kernel, 1, "SAME")), 0.1)
        scores = tf.square(tf.reduce_mean(features, [1, 2]) @ weights)
        loss = tf.reduce_mean(tf.math.log(scores + (-9.0 if step == bad_step else 1.0)))
    gradients = tape.gradient(loss, [kernel, weights])
    for variable, gradient in zip([kernel, weights], gradients, strict=True):
        variable.assign_sub(0.01 * tf.add(gradient, variable))
