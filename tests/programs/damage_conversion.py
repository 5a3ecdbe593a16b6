"""Damages one random node or weight of a converted model, in a way that changes its result.

Usage: damage_conversion.py MODEL INPUTS SEED...

It writes SEED.onnx or SEED.tflite beside MODEL, and prints the names of the nodes at fault as JSON.
"""

import itertools
import json
import sys
from pathlib import Path

import numpy as np

ONNX_SWAPS = {"Relu": "Tanh", "Tanh": "Sigmoid", "Sigmoid": "Softsign", "Elu": "Selu"}
ONNX_SWAPS |= {"Add": "Sub", "Sub": "Add", "Mul": "Add", "Sqrt": "Abs", "Reciprocal": "Identity"}
ONNX_SWAPS |= {"MaxPool": "AveragePool", "AveragePool": "MaxPool", "Softmax": "LogSoftmax"}
ONNX_SWAPS |= {"ReduceMean": "ReduceMax", "ReduceMax": "ReduceMin", "Clip": "Clap", "Erf": "Tanh"}
ONNX_SWAPS |= {"GlobalAveragePool": "GlobalMaxPool", "Div": "Mul"}
LITE_SWAPS = {"TANH": "LOGISTIC", "LOGISTIC": "TANH", "ELU": "RELU", "RSQRT": "SQRT"}
LITE_SWAPS |= {"MEAN": "SUM", "REDUCE_MAX": "REDUCE_MIN", "SQUARED_DIFFERENCE": "MAXIMUM"}
LITE_SWAPS |= {"MAX_POOL_2D": "AVERAGE_POOL_2D", "AVERAGE_POOL_2D": "MAX_POOL_2D"}


def damaged(weights, rng):
    weights = weights.copy()
    kind = rng.integers(3)
    if kind == 0:
        weights.flat[rng.integers(weights.size)] += 1 + np.abs(weights).max()
        return weights
    return weights * np.float32(1.2) if kind == 1 else np.roll(weights, 1)


def damage_onnx(data, rng):
    import onnx

    model = onnx.load_from_string(data)
    node = model.graph.node[rng.integers(len(model.graph.node))]
    floats = [
        one for one in model.graph.initializer if one.name in node.input and one.data_type == 1
    ]
    lists = [one for one in node.attribute if one.name in ("perm", "pads") and len(one.ints) > 2]
    if floats and rng.random() < 0.7:
        stored = floats[rng.integers(len(floats))]
        weights = damaged(onnx.numpy_helper.to_array(stored), rng)
        node.input[list(node.input).index(stored.name)] = "damaged"
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(weights), "damaged"))
    elif lists and lists[0].name == "perm":
        lists[0].ints[-2:] = lists[0].ints[-2:][::-1]
    elif lists:
        lists[0].ints[:] = [2, 2, 0, 0]
    else:
        node.op_type = ONNX_SWAPS.get(node.op_type, node.op_type)
    return model.SerializeToString(), [node.name]


def run_onnx(data, inputs):
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    return onnxruntime.InferenceSession(data).run(None, inputs)[0]


def damage_lite(data, rng):
    import flatbuffers
    from ai_edge_litert import schema_py_generated as schema

    model = schema.ModelT.InitFromPackedBuf(data)
    graph = model.subgraphs[0]
    op = graph.operators[rng.integers(len(graph.operators))]
    buffers = [graph.tensors[i].buffer for i in op.inputs if i >= 0 and graph.tensors[i].type == 0]
    buffers = [number for number in buffers if model.buffers[number].data is not None]
    names = {number: name for name, number in vars(schema.BuiltinOperator).items()}
    name = names[model.operatorCodes[op.opcodeIndex].builtinCode]
    ops = [op]
    if buffers and rng.random() < 0.7:
        number = rng.choice(buffers)
        buffer = model.buffers[number]
        buffer.data = damaged(np.frombuffer(buffer.data.tobytes(), np.float32), rng).view(np.uint8)
        ops = [
            one
            for one in graph.operators
            if number in [graph.tensors[i].buffer for i in one.inputs if i >= 0]
        ]
    elif name in LITE_SWAPS:
        code = schema.OperatorCodeT()
        code.builtinCode = code.deprecatedBuiltinCode = getattr(
            schema.BuiltinOperator, LITE_SWAPS[name]
        )
        op.opcodeIndex = len(model.operatorCodes)
        model.operatorCodes.append(code)
    elif hasattr(op.builtinOptions, "fusedActivationFunction"):
        op.builtinOptions.fusedActivationFunction = int(
            not op.builtinOptions.fusedActivationFunction
        )
    builder = flatbuffers.Builder(len(data))
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output()), [graph.tensors[one.outputs[0]].name.decode() for one in ops]


def run_lite(data, inputs):
    from ai_edge_litert.interpreter import Interpreter

    (output,) = Interpreter(model_content=data).get_signature_runner()(**inputs).values()
    return output


def changes_result(run, data, inputs, sound):
    try:
        output = run(data, inputs)
    except Exception:  # Each runtime has several types of error, with no common base.
        return True
    return (
        output.shape != sound.shape or not np.abs(output - sound).max() < 0.01 * np.abs(sound).max()
    )


path, given = Path(sys.argv[1]), np.load(sys.argv[2])
feeds = {"x": given} if isinstance(given, np.ndarray) else dict(given)
damage, run_model = (damage_onnx, run_onnx) if path.suffix == ".onnx" else (damage_lite, run_lite)
original = path.read_bytes()
result = run_model(original, feeds)
at_fault = {}
for seed in sys.argv[3:]:
    tries = (damage(original, np.random.default_rng([int(seed), n])) for n in itertools.count())
    broken, at_fault[seed] = next(
        one for one in tries if changes_result(run_model, one[0], feeds, result)
    )
    path.with_stem(seed).write_bytes(broken)
print(json.dumps(at_fault))
