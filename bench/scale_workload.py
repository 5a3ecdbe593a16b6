"""A job that is large in one way.

Usage: scale_workload.py calls|nodes|megabytes|threads|processes N
"""

import multiprocessing
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

CALLS_EACH = 2000


def serve(session: Any, x: Any, y: Any, calls: int) -> None:
    call = session.make_callable(y, [x])
    for step in range(calls):
        call(step)


def calls(count: int, threads: int = 1) -> None:
    x = tf.placeholder(tf.float32, [])
    y = x + 1
    with tf.Session() as session:
        all_threads = [
            threading.Thread(target=serve, args=(session, x, y, count)) for _ in range(threads)
        ]
        for thread in all_threads:
            thread.start()
        for thread in all_threads:
            thread.join()


def nodes(count: int) -> None:
    """A chain, in which every hundredth node adds to a variable of its own."""
    y = x = tf.placeholder(tf.float32, [])
    for index in range(count):
        y = tf.sin(y) if index % 100 else tf.assign_add(tf.Variable(0.0), y)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        serve(session, x, y, 3)


def megabytes(count: int) -> None:
    x = tf.placeholder(tf.float32)
    with tf.Session() as session:
        session.run(x[-1], {x: np.random.default_rng(0).random(count * 250_000, np.float32)})


def threads(count: int) -> None:
    calls(CALLS_EACH, count)


def processes(count: int) -> None:
    with multiprocessing.get_context("fork").Pool(count, maxtasksperchild=1) as pool:
        pool.map(calls, [CALLS_EACH] * count, chunksize=1)


if __name__ == "__main__":
    tf.disable_eager_execution()
    jobs: list[Callable[[int], None]] = [calls, nodes, megabytes, threads, processes]
    {job.__name__: job for job in jobs}[sys.argv[1]](int(sys.argv[2]))
