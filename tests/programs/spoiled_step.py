"""Runs the program in argv[2], with a NaN in one pixel of the batch of training step argv[1]."""

import runpy
import sys

import numpy as np
import tensorflow.compat.v1 as tf

steps_left = int(sys.argv[1])
real_run = tf.Session.run


def run(session, fetches, feeds=None):
    global steps_left
    if feeds and len(feeds) == 3:
        steps_left -= 1
        if steps_left == 0:
            next(value for value in feeds.values() if np.ndim(value) == 4)[0, 5, 5] = np.nan
    return real_run(session, fetches, feeds)


tf.Session.run = run
sys.argv = sys.argv[2:]
runpy.run_path(sys.argv[0], run_name="__main__")
