"""Writes a file, rewrites it, and uses it with a dataset that a function made at the start."""

import sys

import tensorflow as tf


def pause():
    print("paused", flush=True)
    sys.stdin.readline()


total = tf.function(lambda numbers: numbers.reduce(tf.constant(0, tf.int64), tf.add))
numbers = tf.function(lambda: tf.data.Dataset.range(5))()
pause()
tf.io.write_file("note", "one")
pause()
tf.io.write_file("note", "two")
pause()
print(tf.io.read_file("note"), total(numbers))
