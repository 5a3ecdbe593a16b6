"""A file is missing, appears, changes, is overwritten from a graph, and goes."""

import contextlib
import pathlib

import tensorflow as tf

path = pathlib.Path("note.txt")

twice = tf.function(lambda name: [tf.io.read_file(name), tf.io.read_file("./" + name)])


def show():
    with contextlib.suppress(tf.errors.NotFoundError):
        print(twice(tf.constant("note.txt")))
    print(tf.io.matching_files("*.txt"))


show()
for text in ("first", "other", "third"):
    path.write_text(text)
    show()
tf.io.write_file("note.txt", "graph")
show()
path.write_text("Python again")
show()
path.unlink()
show()
