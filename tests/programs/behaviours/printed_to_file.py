"""tf.print writes a file that a later op reads."""

import tensorflow as tf


@tf.function
def note(x):
    tf.print(x + 1, output_stream="file://notes.txt")


note(tf.constant(1))
print(tf.io.read_file("notes.txt"))
