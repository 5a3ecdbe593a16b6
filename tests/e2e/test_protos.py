"""Our declarations of TensorFlow's messages, held against TensorFlow's own descriptors."""

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from harness import ROOT, SHARED, needs_shared

# What we may declare in place of TensorFlow's type, as the bytes on the wire are the same.
STAND_INS = {
    (Field.TYPE_BYTES, Field.TYPE_STRING),
    (Field.TYPE_BYTES, Field.TYPE_MESSAGE),
    (Field.TYPE_INT32, Field.TYPE_ENUM),
}


def by_name(files):
    found = {}

    def add(prefix, messages, enums):
        found.update({prefix + enum.name: enum for enum in enums})
        for message in messages:
            found[prefix + message.name] = message
            add(f"{prefix}{message.name}.", message.nested_type, message.enum_type)

    for file in files:
        if file.package in ("tensorflow", "tfreplay.tf"):
            add("", file.message_type, file.enum_type)
    return found


def ours(work, *names):
    work.execute(
        "protoc", "-I", ROOT, "-o", "ours.desc", *[ROOT / "proto" / name for name in names]
    )
    return by_name(FileDescriptorSet.FromString((work / "ours.desc").read_bytes()).file)


def assert_agree(declared, theirs):
    assert declared
    for name, item in declared.items():
        if hasattr(item, "value"):
            assert {(v.name, v.number) for v in item.value} <= {
                (v.name, v.number) for v in theirs[name].value
            }
            continue
        their_fields = {field.name: field for field in theirs[name].field}
        for field in item.field:
            other, where = their_fields[field.name], f"{name}.{field.name}"
            assert (field.number, field.label) == (other.number, other.label), where
            if (field.type, other.type) not in STAND_INS:
                assert field.type == other.type, where
                assert (
                    field.type_name.replace(".tfreplay.tf.", ".tensorflow.") == other.type_name
                ), where


def test_against_the_installed_tensorflow(work):
    from tensorflow.core.debug import debug_service_pb2
    from tensorflow.core.framework import summary_pb2
    from tensorflow.core.protobuf import config_pb2, queue_runner_pb2, saved_model_pb2

    files, pending = {}, [config_pb2.DESCRIPTOR, saved_model_pb2.DESCRIPTOR, summary_pb2.DESCRIPTOR]
    pending += [queue_runner_pb2.DESCRIPTOR, debug_service_pb2.DESCRIPTOR]
    while pending:
        file = pending.pop()
        if file.name not in files:
            files[file.name] = FileDescriptorProto.FromString(file.serialized_pb)
            pending += file.dependencies
    assert_agree(
        ours(
            work,
            "graph.proto",
            "config.proto",
            "model.proto",
            "summary.proto",
            "run_metadata.proto",
            "debug.proto",
            "debug_info.proto",
        ),
        by_name(files.values()),
    )


@pytest.mark.parametrize(
    "descriptors", [pytest.param(SHARED / "tensorflow-2.19.desc", marks=needs_shared)], ids=["2.19"]
)
def test_the_stock_log_whose_schema_no_python_package_has(work, descriptors):
    theirs = by_name(FileDescriptorSet.FromString(descriptors.read_bytes()).file)
    assert_agree(ours(work, "stock_log.proto"), theirs)
