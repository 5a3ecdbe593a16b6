"""Keyword options, and the flags that they become. docs/commands.md says what each does."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence, Tuple, Union

if sys.version_info >= (3, 8):
    from typing import TypedDict
else:
    from typing_extensions import TypedDict

FilePath = Union[str, "os.PathLike[str]"]
Settings = Mapping[str, Union[str, int, bool]]
Calls = Union[int, Tuple[int, int], range, str]
Tolerance = Union[float, Mapping[str, float]]
Names = Union[str, Sequence[str]]
Paths = Union[FilePath, Sequence[FilePath]]


class ModelOptions(TypedDict, total=False):
    signature: str
    inputs: Mapping[str, Any]  # Each an array, or the path of a file.
    fetch: Names
    checkpoint: FilePath
    init: Names
    tags: Names
    seed: int
    model: FilePath


class RunOptions(ModelOptions, total=False):
    tf: Paths
    settings: Settings
    calls: Calls
    timeout: float
    accept: Names
    allow_read: Paths
    load_library: Paths
    verbose: bool
    force: bool


class JudgingOptions(RunOptions, total=False):
    rtol: Tolerance
    atol: Tolerance
    load_package_ops: bool
    junit: FilePath


class BaseOptions(JudgingOptions, total=False):
    base_tf: FilePath
    base_settings: Settings
    base_load_library: Paths
    converted: FilePath
    runtime: FilePath
    map: Mapping[str, str]
    converted_signature: str
    min_snr: float
    max_changed: float


class ReplayOptions(BaseOptions, total=False):
    fail_fast: bool
    jobs: int
    target: str
    target_files: bool


class CompareOptions(BaseOptions, total=False):
    fail_fast: bool
    free_running: bool


class DiffOptions(TypedDict, total=False):
    rtol: Tolerance
    atol: Tolerance
    accept: Names
    calls: Calls
    fail_fast: bool
    junit: FilePath
    verbose: bool
    force: bool


class CheckOptions(TypedDict, total=False):
    tf: FilePath
    settings: Settings
    base_tf: FilePath
    base_settings: Settings
    keep: FilePath
    rtol: Tolerance
    atol: Tolerance
    accept: Names
    timeout: float
    allow_read: Paths
    load_library: Paths
    base_load_library: Paths
    load_package_ops: bool
    junit: FilePath
    verbose: bool
    force: bool


class _RunAndTraceOptions(ModelOptions, total=False):
    tf: FilePath
    settings: Settings
    timeout: float
    allow_read: Paths
    verbose: bool
    force: bool


class RunModelOptions(_RunAndTraceOptions, total=False):
    output: FilePath
    metadata: FilePath


class TraceOptions(_RunAndTraceOptions, total=False):
    calls: Calls
    load_library: Paths
    each: bool
    dataflow: bool
    memory: bool


class ConvertOptions(ModelOptions, total=False):
    calls: Calls
    force: bool


class ExplainOptions(BaseOptions, total=False):
    nan: bool
    all: bool
    repeat: int
    output: FilePath
    script: FilePath


class BenchOptions(BaseOptions, total=False):
    max_slowdown: float
    sweep: Mapping[str, Sequence[str | int | bool]]
    warmup: int
    concurrency: int
    seconds: float
    rounds: int
    cost_graph: FilePath


class WatchOptions(RunOptions, total=False):
    node: Names
    op: Names
    dtype: Names
    to: Paths
    gated: bool
    max_bytes: int | str


class BlockOptions(TypedDict, total=False):
    no_seed: bool
    no_source_lines: bool
    all_ops: bool
    variables_every: int
    bundle_bytes: int | str
    max_bytes: int | str
    force: bool


class RecordOptions(BlockOptions, total=False):
    strict: bool
    accept: Names
    calls: Calls
    last: int
    sample: float
    buffer: int | str
    trace: FilePath
    trace_every: int
    wait: float


class SessionSettings(TypedDict, total=False):
    threads: int
    inter_threads: int
    dump_timeline: bool
    output_file_name: str
    output_directory: FilePath
    each_time: bool


_FLAG_NAMES = {"settings": "set", "base_settings": "base-set", "inputs": "input"}


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, (list, tuple)):
        return ",".join(map(_text, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _calls(calls: Calls) -> str:
    if isinstance(calls, range):
        if calls.step != 1:
            raise ValueError("calls must follow one another; drop the range's step")
        calls = (calls.start, calls.stop - 1)
    return "{}-{}".format(*calls) if isinstance(calls, (tuple, list)) else str(calls)


def _input_file(value: Any, path: Path) -> str:
    if isinstance(value, (str, os.PathLike)):
        return _text(value)
    import numpy

    numpy.save(path, value, allow_pickle=False)
    return str(path)


def _values(key: str, value: Any, scratch: Path) -> Iterator[str]:
    if key == "calls":
        yield _calls(value)
    elif key == "inputs":
        for number, (name, given) in enumerate(value.items()):
            yield f"{name}={_input_file(given, scratch / f'input{number}.npy')}"
    elif isinstance(value, Mapping):
        joint = ":" if key in ("rtol", "atol") else "="
        yield from (f"{name}{joint}{_text(part)}" for name, part in value.items())
    elif isinstance(value, (list, tuple)) and key != "tags":
        yield from map(_text, value)
    else:
        yield _text(value)


def check_names(options: Mapping[str, Any], known: type) -> None:
    for key in options:
        if key not in known.__annotations__:
            raise TypeError(f"there is no option {key}; use {', '.join(known.__annotations__)}")


def flags_of(options: Mapping[str, Any], known: type, scratch: Path) -> list[str]:
    """`known` is the TypedDict of the options. Arrays are saved under `scratch`."""
    check_names(options, known)
    words = []
    for key, value in options.items():
        flag = "--" + _FLAG_NAMES.get(key, key.replace("_", "-"))
        if key in ("tf", "base_tf") and isinstance(value, (list, tuple)) and not value:
            raise ValueError(f"{key} is an empty list; name a TensorFlow, or leave {key} out")
        if isinstance(value, bool):
            words += [flag] * value
        elif value is not None:
            for text in _values(key, value, scratch):
                words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return words


def path_word(path: FilePath) -> str:
    """A path that cannot be taken for a flag."""
    text = os.fspath(path)
    return "./" + text if text.startswith("-") else text
