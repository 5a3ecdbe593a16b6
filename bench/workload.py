"""The program that the benchmark records. It prints the mean seconds per call.

Usage: workload.py callable|bursts|run|files|product|slice FLOATS CALLS PAUSE

`callable` runs on the calling thread: handing a call to another takes longer, and varies more, than
all that a recorder adds. `bursts` does the same once for each line of its input. `run` is a plain
Session.run loop, and `files` one that reads each feed from a file.
`product` is `run` on a chain of matrix products, and `slice` on a graph for which
TensorFlow needs no memory of its own.
"""

import math
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf import config_pb2

WARM_UP_CALLS = 5
FLOATS_PER_CHANGE = 100
PRODUCTS = 40


def seconds_per_call(call: Callable[[Any], Any], feed: Any, calls: int, pause: float) -> float:
    total = 0.0
    for index in range(-WARM_UP_CALLS, calls):
        feed.reshape(-1)[::FLOATS_PER_CHANGE] += 1  # Leaves the recorder no chunk to share.
        start = time.perf_counter()
        call(feed)
        total += time.perf_counter() - start if index >= 0 else 0
        if pause:
            time.sleep(pause)
    return total / calls


def seconds_from_files(call: Callable[[Any], Any], feed: Any, calls: int) -> float:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        for index in range(WARM_UP_CALLS + calls):
            np.save(f"{folder}/{index}.npy", feed + index)
        paths = Path(folder).iterdir()
        return seconds_per_call(lambda _: call(np.load(next(paths))), feed, calls, 0)


def result_of(mode: str, x: Any, floats: int) -> Any:
    if mode == "slice":
        return x[0]
    if mode != "product":
        return tf.reduce_sum(x * x) if floats > 1 else x + 1
    y = matrix = tf.reshape(x, [math.isqrt(floats), -1])
    for _ in range(PRODUCTS):
        y = tf.tanh(y @ matrix)
    return y


def main(mode: str, floats: int, calls: int, pause: float) -> None:
    tf.disable_eager_execution()
    shape = (floats,) if floats > 1 else ()
    feed = np.array(np.random.RandomState(0).standard_normal(shape), np.float32)
    x = tf.placeholder(tf.float32, shape)
    y = result_of(mode, x, floats)
    is_callable = mode in ("callable", "bursts")
    config = tf.ConfigProto(inter_op_parallelism_threads=-1 if is_callable else 0)
    with tf.Session(config=config) as session:
        if is_callable:
            options = config_pb2.CallableOptions(feed=[x.name], fetch=[y.name])
            call = session._make_callable_from_options(options)
            for _ in sys.stdin if mode == "bursts" else range(1):
                print(seconds_per_call(call, feed, calls, pause), flush=True)
        elif mode == "files":
            print(seconds_from_files(lambda value: session.run(y, {x: value}), feed, calls))
        else:
            print(seconds_per_call(lambda value: session.run(y, {x: value}), feed, calls, pause))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
