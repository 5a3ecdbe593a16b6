"""Makes the traces that the benchmark converts, and runs the peer on them.

Usage: trace_workload.py run|overlap FILE NODES, or trace_workload.py timeline FILE
"""

import json
import random
import resource
import sys
import time
from pathlib import Path

import tensorflow.compat.v1 as tf
from tensorflow.python.client.timeline import Timeline


def run(path: Path, nodes: int) -> None:
    """A real trace of a chain of small ops."""
    graph = tf.GraphDef()
    graph.node.add(name="x", op="Placeholder").attr["dtype"].type = tf.float32.as_datatype_enum
    name = "x"
    for index in range(nodes):
        node = graph.node.add(name=f"layer_{index // 10}/op_{index}", op="Tanh", input=[name])
        node.attr["T"].type = tf.float32.as_datatype_enum
        name = node.name
    config = tf.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    metadata = tf.RunMetadata()
    with tf.Graph().as_default():
        tf.import_graph_def(graph, name="")
        options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
        tf.Session(config=config).run(name + ":0", {"x:0": [1.0] * 64}, options, metadata)
    path.write_bytes(metadata.SerializeToString())


def overlap(path: Path, nodes: int) -> None:
    metadata = tf.RunMetadata()
    device = metadata.step_stats.dev_stats.add(device="/device:CPU:0")
    for index in random.Random(0).sample(range(nodes), nodes):
        device.node_stats.add(
            node_name=f"op_{index}",
            timeline_label=f"op_{index} = Tanh(x)",
            all_start_micros=1 + index,
            all_end_rel_micros=nodes,
        )
    path.write_bytes(metadata.SerializeToString())


def timeline(path: Path) -> None:
    """Prints what it takes beyond importing TensorFlow."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.perf_counter()
    stats = tf.RunMetadata.FromString(path.read_bytes()).step_stats
    Path("peer.json").write_text(Timeline(stats).generate_chrome_trace_format(show_dataflow=False))
    seconds = time.perf_counter() - start
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(json.dumps({"seconds": seconds, "megabytes": growth * 1024 / 1e6}))


if __name__ == "__main__":
    if sys.argv[1] == "timeline":
        timeline(Path(sys.argv[2]))
    else:
        {"run": run, "overlap": overlap}[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
