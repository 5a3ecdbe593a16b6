"""Reads the files in data/, in the way that argv[1] picks."""

import os
import sys

from v1 import tf

session = tf.Session()


def lines_ignoring_errors():
    lines = tf.data.TextLineDataset("data/in.txt").apply(tf.data.experimental.ignore_errors())
    session.run(tf.data.make_one_shot_iterator(lines).get_next())


def after_chdir():
    session.run(tf.constant(1))
    os.chdir("data")
    session.run(tf.read_file("in.txt"))


def number_beside_a_race():
    step = tf.Variable(0.0, name="step")
    session.run(step.initializer)
    session.run([step.assign_add(tf.strings.to_number(tf.read_file("data/in.txt"))), step])


globals()[sys.argv[1]]()
