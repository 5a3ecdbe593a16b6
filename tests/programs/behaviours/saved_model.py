"""A SavedModel with an asset is written, and loaded."""

import pathlib

import tensorflow as tf

pathlib.Path("words.txt").write_text("red\ngreen\n")
model = tf.Module()
model.weights = tf.Variable(tf.random.normal([2, 3]))
model.table = tf.lookup.StaticHashTable(
    tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1), 0
)
model.embed = tf.function(
    lambda words: tf.gather(model.weights, model.table.lookup(words)),
    input_signature=[tf.TensorSpec([None], tf.string)],
)
tf.saved_model.save(model, "model")
print(tf.saved_model.load("model").signatures["serving_default"](words=tf.constant(["green"])))
