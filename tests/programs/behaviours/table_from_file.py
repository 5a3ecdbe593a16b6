"""A table is filled from a vocabulary."""

import pathlib

import tensorflow as tf

pathlib.Path("words.txt").write_text("red\ngreen\n")
words = tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1)
print(tf.lookup.StaticVocabularyTable(words, 2).lookup(tf.constant(["green", "mauve"])))
