"""An ordinary TensorFlow program that knows nothing of tfreplay: it scores batches with a tiny
classifier, whose last batch is far more confident than the others."""

import numpy as np
import tensorflow.compat.v1 as tf

tf.disable_eager_execution()

features = tf.placeholder(tf.float32, [None, 2], name="features")
weights = tf.Variable([[1.0, -1.0], [0.5, 2.0]], name="weights")
logits = tf.matmul(features, weights, name="logits")
log_probabilities = tf.log(tf.nn.softmax(logits), name="log_probabilities")

random = np.random.RandomState(0)
batches = [random.randn(4, 2) for _ in range(20)] + [np.array([[0.5, 1.0], [-80.0, 40.0]])]

with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for batch in batches:
        scores = session.run(log_probabilities, {features: batch})
print("last scores:", scores.tolist())
