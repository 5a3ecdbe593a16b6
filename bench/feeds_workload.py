"""Feeds about 200 kB a call. Usage: feeds_workload.py floats|images|ids|repeated CALLS"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf


def main(kind: str, calls: int) -> None:
    tf.disable_eager_execution()
    random = np.random.default_rng(0)
    same = random.random(50_000, np.float32)
    makers: dict[str, Callable[[], Any]] = {
        "floats": lambda: random.random(50_000, np.float32),
        "images": lambda: random.integers(256, size=(256, 256, 3), dtype=np.uint8),
        "ids": lambda: random.integers(100, size=25_000),
        "repeated": lambda: same,
    }
    make = makers[kind]
    x = tf.placeholder(make().dtype)
    size = tf.size(x)
    with tf.Session() as session:
        for _ in range(calls):
            session.run(size, {x: make()})


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
