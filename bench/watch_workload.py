"""The stock debugger's side of the benchmark. Each mode but `serve` prints a time in seconds.

watch_workload.py chain NODES FLOATS RUNS [URL]
watch_workload.py open ROOT
watch_workload.py serve
"""

import sys
import time
from concurrent import futures

import grpc
import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.python.debug.lib import debug_data, debug_service_pb2_grpc, grpc_debug_server


def chain(nodes: int, floats: int, runs: int, url: str = "") -> float:
    """The mean time of the runs after the first."""
    tf.disable_v2_behavior()
    value = x = tf.placeholder(tf.float32, [floats])
    options = tf.RunOptions()
    watches = options.debug_options.debug_tensor_watch_opts
    for _ in range(nodes):
        value = tf.negative(value)
        if url:
            watches.add(node_name=value.op.name, debug_ops=["DebugIdentity"], debug_urls=[url])
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    feed = {x: np.random.RandomState(0).rand(floats).astype("f")}
    with tf.Session(config=config) as session:
        session.run(value.op, feed, options)
        start = time.perf_counter()
        for _ in range(runs):
            session.run(value.op, feed, options)
        return (time.perf_counter() - start) / max(runs, 1)


def open_dump(root: str) -> float:
    start = time.perf_counter()
    assert debug_data.DebugDumpDir(root).size == 10_000
    return time.perf_counter() - start


class IdleHandler:
    """It does nothing with what the servicer has reassembled."""

    def on_core_metadata_event(self, *_: object) -> None:
        pass

    on_graph_def = on_value_event = on_core_metadata_event


def serve() -> None:
    server = grpc.server(futures.ThreadPoolExecutor(4))
    servicer = grpc_debug_server.EventListenerBaseServicer(0, IdleHandler)
    debug_service_pb2_grpc.add_EventListenerServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"listening on grpc://127.0.0.1:{port}", file=sys.stderr, flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    if sys.argv[1] == "chain":
        print(chain(int(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]), *sys.argv[5:]))
    elif sys.argv[1] == "open":
        print(open_dump(sys.argv[2]))
    else:
        serve()
