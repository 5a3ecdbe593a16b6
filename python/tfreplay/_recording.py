"""Making a recording, and reading its calls."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator, Mapping, Sequence

from tfreplay_launcher import program

from tfreplay import _options
from tfreplay._commands import run_command
from tfreplay._frames import read_frame
from tfreplay._options import Calls, FilePath, flags_of, path_word
from tfreplay._program import (
    Error,
    cannot_start,
    check_overwrite,
    output_of,
    running,
    scratch_folder,
)
from tfreplay._results import Result, notebook_frame

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack


class _CallsOptions(_options.ModelOptions, total=False):
    calls: Calls


@dataclass(frozen=True, eq=False)
class Call:
    """One call. A tensor is None if it is a handle, or if its value was not recorded.

    Strings are arrays of `bytes` objects. Types that NumPy lacks, such as bfloat16, are widened.
    """

    number: int
    kind: str
    status: str
    message: str
    duration_us: float | None
    targets: list[str]
    feeds: dict[str, NDArray[Any] | None] = field(repr=False)
    outputs: dict[str, NDArray[Any] | None] = field(repr=False)
    json: dict[str, Any] = field(repr=False)  # As docs/json.md describes.


def _call_of(frame: dict[str, Any]) -> Call:
    tensors = iter(frame.pop("tensors"))
    feeds = {feed["name"]: next(tensors) for feed in frame["feeds"]}
    outputs = {output["name"]: next(tensors) for output in frame["outputs"]}
    described = {key: frame[key] for key in ("kind", "status", "message", "duration_us", "targets")}
    return Call(number=frame["call"], feeds=feeds, outputs=outputs, json=frame, **described)


class Recording:
    """A source of calls. You can pass it wherever a path is expected."""

    def __init__(self, path: FilePath, **options: Unpack[_options.ModelOptions]) -> None:
        self.path = Path(os.path.abspath(path))
        self._options = options
        with scratch_folder() as folder:
            text = Path(folder, "text")
            flags = flags_of(options, _options.ModelOptions, Path(folder))
            words = ["inspect", str(self.path), *flags, "--json", f"--text={text}"]
            self.json: dict[str, Any] = json.loads(output_of(words))
            self.text = text.read_text("utf-8", "replace")
        if self.json["source"] == "dump":
            raise Error(f"{path} holds watched tensors, not calls; read it with `tfreplay inspect`")

    @property
    def complete(self) -> bool:
        """Whether the source is finished, with no gap, and no damage in the part read so far."""
        return bool(self.json["complete"])

    @property
    def exit_status(self) -> int | None:
        """The program's exit status, or 128 plus the signal that ended it. None if unknown."""
        ending = self.json["program"]
        if ending is None:
            return None
        return int(128 + ending["signal"] if ending["signal"] else ending["exit_code"])

    def calls(self, calls: Calls | None = None) -> Iterator[Call]:
        """Yields the calls in the order in which they ended. Warns of each gap or damaged part."""
        with scratch_folder() as folder:
            flags = flags_of({**self._options, "calls": calls}, _CallsOptions, Path(folder))
            with running(["bridge-calls", str(self.path), *flags]) as command:
                for line in iter(command.output.readline, b""):
                    frame = read_frame(line, command.output)
                    if frame is not None and "loss" in frame:
                        self.json["complete"] = False
                        warnings.warn(f"{self.path}: {frame['loss']}", stacklevel=2)
                    elif frame is not None:
                        yield _call_of(frame)
                command.finish()

    def call(self, number: int) -> Call:
        found = list(self.calls(number))
        if not found:
            raise Error(f"{self.path} has no call {number}; `calls()` gives those that it has")
        return found[0]

    def __iter__(self) -> Iterator[Call]:
        return self.calls()

    def __len__(self) -> int:
        return int(self.json["calls"]["total"])

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        words = ["inspect", str(self.path)]
        return notebook_frame(run_command(Result, words, self._options, _options.ModelOptions).html)


def open(path: FilePath, **options: Unpack[_options.ModelOptions]) -> Recording:
    """Opens a recording, a stock log, a PredictionLog or a model. It needs no TensorFlow."""
    return Recording(path, **options)


def _identity(path: FilePath) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _let_end(process: subprocess.Popen[bytes], was_interrupted: bool) -> None:
    """Lets `tfreplay record` finish, since killing it would leave the recording unfinished."""
    # Ctrl-C has reached the program too, which may be saving its work until the next one.
    with contextlib.suppress(KeyboardInterrupt):
        if was_interrupted:
            process.wait()
    process.send_signal(signal.SIGTERM)
    process.wait()


def record(
    command: Sequence[FilePath],
    output: FilePath = "run.tfreplay",
    *,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    cwd: FilePath | None = None,
    **options: Unpack[_options.RecordOptions],
) -> Recording:
    """Runs `command`, a list of words, and records it. It inherits the standard streams.

    With `check`, a program that fails raises Error; its recording is kept all the same.
    """
    if isinstance(command, (str, bytes)):
        raise TypeError('give the command as a list of words, such as ["python", "app.py"]')
    path = os.path.abspath(output)
    check_overwrite(output, options.get("force"))
    if options.get("trace"):
        options["trace"] = os.path.abspath(options["trace"])
    before = _identity(path)
    flags = flags_of(options, _options.RecordOptions, Path())
    words = [program(), "record", "-o", path_word(path), *flags, "--"]
    words += [os.fspath(word) for word in command]
    if cwd is not None and not os.path.isdir(cwd):
        raise Error(f"cwd {os.fspath(cwd)} is not a folder; name the one to run the program in")
    try:
        process = subprocess.Popen(words, env=env, cwd=cwd)
    except OSError as error:
        raise cannot_start(error) from None
    try:
        status = process.wait()
    except BaseException as reason:
        _let_end(process, was_interrupted=isinstance(reason, KeyboardInterrupt))
        raise
    if _identity(path) in (None, before):
        raise Error(f"nothing was recorded (exit status {status}); standard error says why")
    recording = Recording(path)
    # Where SIGCHLD is ignored, `wait` gives 0 for any child.
    status = status or recording.exit_status or 0
    if status != 0 and status != recording.exit_status:
        raise Error(f"{path} does not hold the whole run; standard error says why")
    if status != 0 and check:
        raise Error(f"the program exited {status}; {path} is kept, and check=False returns it")
    return recording
