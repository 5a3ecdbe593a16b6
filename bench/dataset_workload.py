"""Runs a pipeline once for each line of its input, and prints the seconds that it took.

Usage: dataset_workload.py images|scalars
"""

import sys
import time
from typing import Any

import tensorflow as tf


def augment(index: Any) -> Any:
    image = tf.image.resize(tf.random.uniform([64, 64, 3]), [96, 96]) + tf.cast(index, tf.float32)
    return tf.image.random_crop(tf.image.random_flip_left_right(image), [32, 32, 3])


if sys.argv[1] == "images":
    data = tf.data.Dataset.range(2_000).map(augment, tf.data.AUTOTUNE).batch(100)
else:
    data = tf.data.Dataset.range(20_000).map(lambda x: x * x + 1).batch(1_000)

for _ in sys.stdin:
    start = time.perf_counter()
    for _batch in data:
        pass
    print(time.perf_counter() - start, flush=True)
