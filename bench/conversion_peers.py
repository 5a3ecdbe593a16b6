"""Has another tool look for a conversion's fault. Usage: conversion_peers.py TOOL FOLDER

The folder is one of tests/programs/conversions.py's. It prints the ops that the tool blames.
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

folder = Path(sys.argv[2])
x = np.load(folder / "x.npy")


def values_in_tensorflow() -> dict[str, object]:
    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(
            tf.compat.v1.GraphDef.FromString((folder / "graph.pb").read_bytes()), name=""
        )
    names = [one.name for op in graph.get_operations() if op.type != "Const" for one in op.outputs]
    with tf.compat.v1.Session(graph=graph) as session:
        return dict(zip(names, session.run(names, {"x:0": x}), strict=True))


def polygraphy() -> list[str]:
    """Its `debug reduce`, with each of TensorFlow's values as an input and as the golden output."""
    import onnx
    from polygraphy.comparator import IterationResult, RunResults
    from polygraphy.json import save_json

    values = values_in_tensorflow()
    save_json([{"x": x, **values}], "inputs.json")
    RunResults([("tensorflow", [IterationResult(values)])]).save("golden.json")
    tool = str(Path(sys.executable).with_name("polygraphy"))
    check = [tool, "run", "polygraphy_debug.onnx", "--onnxrt", "--load-outputs", "golden.json"]
    check += ["--load-inputs", "inputs.json", "--rtol", "1e-4", "--atol", "1e-5"]
    reduce = [tool, "debug", "reduce", str(folder / "model.onnx"), "-o", "reduced.onnx"]
    reduce += ["--model-input-shapes", f"x:{list(x.shape)}".replace(" ", "")]
    Path("reduced.onnx").unlink(missing_ok=True)
    command = [*reduce, "--load-inputs", "inputs.json", "--check", *check]
    subprocess.run(command, check=False, stdout=sys.stderr)
    if not Path("reduced.onnx").exists():
        return []
    return [node.op_type for node in onnx.load("reduced.onnx").graph.node]


def quantization_debugger() -> list[str]:
    """The layer with the largest error for its scale, which is how its guide ranks them."""
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved_model"))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: (
        [row[None]] for row in np.load(folder / "samples.npy")
    )
    debugger = tf.lite.experimental.QuantizationDebugger(
        converter=converter, debug_dataset=lambda: ([row[None]] for row in x)
    )
    debugger.run()
    with open("layers.csv", "w") as file:
        debugger.layer_statistics_dump(file)
    with open("layers.csv") as file:
        layers = list(csv.DictReader(file))
    worst = max(
        layers, key=lambda row: float(row["mean_squared_error"]) ** 0.5 / float(row["scale"])
    )
    return [worst["op_name"]]


print(*globals()[sys.argv[1]]())
