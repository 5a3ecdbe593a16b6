"""The program that the benchmark records. It prints the mean seconds per call.

Usage: workload.py callable|run|reload|slice FLOATS CALLS

`callable` runs on the calling thread: handing a call to another takes longer, and varies more, than
all that a recorder adds. `run` is a plain Session.run loop. `reload` is a replay written by hand:
it reads each feed from a file, runs it and checks the result. `slice` is `run` on a graph for which
TensorFlow needs no memory of its own.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf import config_pb2

WARM_UP_CALLS = 5
FLOATS_PER_CHANGE = 100_000


def seconds_per_call(call: Callable[[Any], Any], feed: Any, calls: int) -> float:
    total = 0.0
    for index in range(-WARM_UP_CALLS, calls):
        feed.reshape(-1)[::FLOATS_PER_CHANGE] += 1  # Leaves the recorder no piece to share.
        start = time.perf_counter()
        call(feed)
        total += time.perf_counter() - start if index >= 0 else 0
    return total / calls


def main(mode: str, floats: int, calls: int) -> None:
    tf.disable_eager_execution()
    shape = (floats,) if floats > 1 else ()
    feed = np.array(np.random.RandomState(0).standard_normal(shape), np.float32)
    x = tf.placeholder(tf.float32, shape)
    y = tf.reduce_sum(x * x) if shape else x + 1
    if mode == "slice":
        y = x[0]
    config = tf.ConfigProto(inter_op_parallelism_threads=-1 if mode == "callable" else 0)
    with tf.Session(config=config) as session:
        if mode == "callable":
            options = config_pb2.CallableOptions(feed=[x.name], fetch=[y.name])
            print(seconds_per_call(session._make_callable_from_options(options), feed, calls))
        elif mode in ("run", "slice"):
            print(seconds_per_call(lambda value: session.run(y, {x: value}), feed, calls))
        else:
            np.save("feed.npy", feed)
            expected = session.run(y, {x: feed})

            def reload(_: Any) -> None:
                assert session.run(y, {x: np.load("feed.npy")}) == expected

            print(seconds_per_call(reload, feed, calls))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
