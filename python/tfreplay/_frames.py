"""Reads what src/report/frames.cc writes: a line of JSON, then the tensors that it describes."""

from __future__ import annotations

import io
import json
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _read_tensor(description: dict[str, Any] | None, stream: IO[bytes]) -> NDArray[Any] | None:
    import numpy

    if description is None:
        return None
    body = stream.read(description["bytes"])
    if len(body) < description["bytes"]:
        raise EOFError
    if "lengths" not in description:
        array: NDArray[Any] = numpy.load(io.BytesIO(body), allow_pickle=False)
        return array
    pieces = io.BytesIO(body)
    strings = numpy.empty(len(description["lengths"]), dtype=object)
    strings[:] = [pieces.read(length) for length in description["lengths"]]
    return strings.reshape(description["shape"])


def read_frame(line: bytes, stream: IO[bytes]) -> dict[str, Any] | None:
    """The frame that starts with `line`, with arrays as its `tensors`. None if it is cut short."""
    if not line.endswith(b"\n"):
        return None
    frame: dict[str, Any] = json.loads(line)
    try:
        frame["tensors"] = [_read_tensor(one, stream) for one in frame.get("tensors", [])]
    except EOFError:
        return None
    return frame
