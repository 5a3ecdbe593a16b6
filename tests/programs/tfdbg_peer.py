"""TensorFlow's own ends of the debugger's protocol. Each prints what it got, as JSON.

tfdbg_peer.py read ROOT
tfdbg_peer.py serve [KEY=open|break|zero|die]...   It prints its port, and serves until input ends.
"""

import json
import os
import sys
import time
from concurrent import futures

import grpc
import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.debug import debug_service_pb2
from tensorflow.python.debug.lib import debug_data, debug_service_pb2_grpc, grpc_debug_server


def describe(value):
    if value.dtype == object:
        return [list(value.shape), b"".join(value[:3]).decode(), sum(map(len, value))]
    return [list(value.shape), str(value.flat[:3]), str(value.sum(dtype="f8"))]


def read(root):
    dump = debug_data.DebugDumpDir(root, validate=True)
    assert dump.loaded_partition_graphs()
    values = [(datum, datum.get_tensor()) for datum in dump.dumped_tensor_data]
    return {
        "tensors": {d.tensor_name: describe(v) for d, v in values if isinstance(v, np.ndarray)},
        "inputs": {node: dump.node_inputs(node) for node in dump.nodes()},
        "fetches": dump.core_metadata.output_names,
    }


def serve(*wishes):
    wishes = dict(wish.split("=") for wish in wishes)
    seen = {"tensors": [], "graph_bytes": [], "largest_event": 0, "paths": [], "waits": []}

    class Handler(grpc_debug_server.EventListenerBaseStreamHandler):
        def __init__(self):
            self.released = None

        def on_core_metadata_event(self, event):
            seen["paths"].append(json.loads(event.log_message.message)["grpc_path"])

        def on_graph_def(self, graph_def, device_name, wall_time):
            seen["graph_bytes"].append(graph_def.ByteSize())
            # Only a watch that the graph has announced is asked for.
            for watch in servicer.gated_grpc_debug_watches():
                if watch.node_name in wishes:
                    servicer.request_watch(*watch, breakpoint=wishes[watch.node_name] != "open")

        def on_value_event(self, event):
            node = event.summary.value[0].tag
            value = debug_data.load_tensor_from_event(event)
            seen["tensors"].append([node, describe(value)])
            if self.released is not None:
                seen["waits"].append(event.wall_time / 1e6 >= self.released)
            if wishes.get(node, "open") == "open":
                return None
            if wishes[node] == "die":
                os._exit(0)
            time.sleep(0.5)
            self.released = time.time()
            zeros = tf.make_tensor_proto(np.zeros_like(value)) if wishes[node] == "zero" else None
            return debug_service_pb2.EventReply(tensor=zeros)

    class Servicer(grpc_debug_server.EventListenerBaseServicer):
        def SendEvents(self, events, context):
            def measured():
                for event in events:
                    seen["largest_event"] = max(seen["largest_event"], event.ByteSize())
                    yield event

            return super().SendEvents(measured(), context)

    # Its own run_server() would listen on every interface.
    servicer = Servicer(0, Handler)
    server = grpc.server(futures.ThreadPoolExecutor(4))
    debug_service_pb2_grpc.add_EventListenerServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    sys.stdin.read()
    server.stop(0)
    return seen


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
