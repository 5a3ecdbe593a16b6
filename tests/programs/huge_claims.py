"""Writes small files that claim to be vast, and graphs that never end."""

import gzip
import struct
import zipfile
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto


def field(tag, content):
    assert len(content) < 2**21
    size = len(content)
    return bytes([tag << 3 | 2, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + content


def write_log(name, feeds, elements, calls=1):
    """No Python package has the schema of these records: a Run, its feeds, and its end time."""
    tensor = TensorProto(dtype=tf.float32.as_datatype_enum, float_val=[1])
    tensor.tensor_shape.dim.add(size=elements)
    feed = field(2, field(1, b"x") + field(2, tensor.SerializeToString()))
    with tf.io.TFRecordWriter(name) as log:
        for _ in range(calls):
            log.write(field(4, feed * feeds) + b"\x81\x02" + struct.pack("<d", 2))


write_log("shape.log", 1, 2**40)
write_log("shapes.log", 1000, 2**24)
write_log("calls.log", 1, 2**24, calls=1000)
write_log("small.log", 1, 1)
zeros = bytes(2**20)
Path("bomb.log.gz").write_bytes(
    gzip.compress(Path("small.log").read_bytes()) + gzip.compress(zeros) * 5000
)
with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:  # noqa: SIM117
    with archive.open("x.npy", "w") as entry:
        for _ in range(300):
            entry.write(zeros)
for name, shape in {"shape.npy": (2**20, 2**20), "rank.npy": (1,) * 10_000}.items():
    header = str({"descr": "<f4", "fortran_order": True, "shape": shape}).encode()
    Path(name).write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(4))

FLOAT = "attr { key: 'T' value { type: DT_FLOAT } }"
X = "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }\n"


def negation(name, source):
    return f"node {{ name: '{name}' op: 'Neg' input: '{source}' {FLOAT} }}\n"


def function(name, callee):
    return (
        f"function {{ signature {{ name: '{name}' input_arg {{ name: 'a' type: DT_FLOAT }} "
        f"output_arg {{ name: 'b' type: DT_FLOAT }} }} ret {{ key: 'b' value: 'n:b:0' }} "
        f"node_def {{ name: 'n' op: '{callee}' input: 'a' }} }}\n"
    )


chain = "".join(function(f"f{i}", f"f{i + 1}") for i in range(20_000))
graphs = {
    "plain": X + negation("y", "x"),
    "ring": negation("y", "z") + negation("z", "y"),
    "nested": "node { name: 'y' op: 'NoOp' " + "attr { key: 'a' value { func { " * 50_000,
    "calls": X + "node { name: 'y' op: 'f0' input: 'x' } library { " + chain + "}",
}
for name, text in graphs.items():
    Path(f"{name}.pbtxt").write_text(text)
