"""A file is missing, appears, changes, is overwritten from a graph, and goes."""

import contextlib
import pathlib

import tensorflow as tf

path = pathlib.Path("note.txt")


def show():
    with contextlib.suppress(tf.errors.NotFoundError):
        print(tf.io.read_file("note.txt"))
    print(tf.io.matching_files("*.txt"))


show()
for text in ("first", "other"):
    path.write_text(text)
    show()
tf.io.write_file("note.txt", "graph")
show()
path.write_text("Python again")
show()
path.unlink()
show()
