"""Results that are only written. Usage: written.py LIBRARY CASE..."""

import sys

import tensorflow as tf

library = tf.load_op_library(sys.argv[1])
writer = tf.summary.create_file_writer("logs")
X = tf.constant([0.25, 3.0, 7.5])


def planted(x):
    return library.planted(x, 1)


@tf.function
def printed(x):
    tf.print("at", tf.timestamp(), "it is", planted(x))


@tf.function
def file(x):
    tf.io.write_file("numbers", tf.strings.reduce_join(tf.as_string(planted(x)), separator=","))


@tf.function
def summary(x):
    with writer.as_default():
        tf.summary.write("mean", tf.reduce_mean(planted(x)), step=0)


@tf.function
def saved(x):
    tf.data.Dataset.from_tensor_slices(planted(x)).save("saved")


@tf.function
def text(x):
    return tf.strings.format("{} and {}", (planted(x), tf.size(x)))


@tf.function
def python(x):
    return tf.numpy_function(len, [planted(x)], tf.int64)


def eager(x):
    tf.print(planted(x))


def session(x):
    values = x.numpy()
    with tf.Graph().as_default(), tf.compat.v1.Session() as runner:
        fed = tf.compat.v1.placeholder(tf.float32, [3])
        runner.run(tf.print(planted(fed)), {fed: values})


for case in sys.argv[2:]:
    globals()[case](X)
