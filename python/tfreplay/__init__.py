"""Record a TensorFlow program, replay it on any TensorFlow, and see what changed.

Importing this does not import TensorFlow; only the session classes and functions do.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from tfreplay._block import recording
from tfreplay._commands import bench, check, compare, diff, explain, replay, watch
from tfreplay._file_commands import convert, doctor, run, trace
from tfreplay._program import Error
from tfreplay._recording import Call, Recording, open, record
from tfreplay._results import (
    BenchResult,
    CheckResult,
    Culprit,
    Curve,
    DiffResult,
    Explanation,
    ReplayResult,
    Result,
    Ruling,
    Scores,
    Unchecked,
    WatchedTensor,
    WatchResult,
)
from tfreplay._spread import Outcome, Outcomes, replay_many

if TYPE_CHECKING:
    from tfreplay._session_factory import get_default_session as get_default_session
    from tfreplay._session_factory import make_session as make_session
    from tfreplay._session_factory import reset_default_session as reset_default_session
    from tfreplay._tracer_session import TracerSession as TracerSession

__all__ = [
    "BenchResult",
    "Call",
    "CheckResult",
    "Culprit",
    "Curve",
    "DiffResult",
    "Error",
    "Explanation",
    "Outcome",
    "Outcomes",
    "Recording",
    "ReplayResult",
    "Result",
    "Ruling",
    "Scores",
    "Unchecked",
    "WatchResult",
    "WatchedTensor",
    "bench",
    "check",
    "compare",
    "convert",
    "diff",
    "doctor",
    "explain",
    "open",
    "record",
    "recording",
    "replay",
    "replay_many",
    "run",
    "trace",
    "watch",
]

_NEEDING_TENSORFLOW = {
    "TracerSession": "_tracer_session",
    "make_session": "_session_factory",
    "get_default_session": "_session_factory",
    "reset_default_session": "_session_factory",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _NEEDING_TENSORFLOW:
            raise AttributeError(f"module 'tfreplay' has no attribute {name!r}")
        return getattr(importlib.import_module(f"tfreplay.{_NEEDING_TENSORFLOW[name]}"), name)
