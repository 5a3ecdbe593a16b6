"""The commands that run a source's calls. Each raises Error where the command would exit 2."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence, TypeVar

from tfreplay import _options
from tfreplay._frames import read_frame
from tfreplay._options import FilePath, Paths
from tfreplay._program import Error, output_of, running, scratch_folder
from tfreplay._results import (
    BenchResult,
    CheckResult,
    DiffResult,
    Explanation,
    ReplayResult,
    Result,
    WatchedTensor,
    WatchResult,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Kind = TypeVar("_Kind", bound=Result)


def source_words(sources: Paths) -> list[str]:
    listed = [sources] if isinstance(sources, (str, os.PathLike)) else sources
    return [_options.path_word(source) for source in listed]


def find_sources(sources: Paths) -> list[str]:
    """Lists the sources, replacing each folder by the sources in it, as `replay` does."""
    listing = output_of(["bridge-sources", *source_words(sources)])
    return [os.fsdecode(path) for path in listing.split(b"\0")[:-1]]


def run_command(
    kind: type[_Kind],
    words: Sequence[str],
    options: Mapping[str, Any],
    known: type,
    on_frame: Callable[[dict[str, Any]], object] | None = None,
    program: Sequence[str] = (),
) -> _Kind:
    with scratch_folder() as folder:
        text, page = Path(folder, "text"), Path(folder, "page")
        flags = _options.flags_of(options, known, Path(folder))
        flags += ["--json", f"--text={text}", f"--html={page}"]
        with running([*words, *flags, *(["--", *program] if program else [])]) as command:
            # Frames come first. Only the result has a brace alone on its first line.
            line = command.output.readline()
            while on_frame and line != b"{\n":
                frame = read_frame(line, command.output)
                if frame is None:
                    break
                on_frame(frame)
                line = command.output.readline()
            document = line + command.output.read()
            status = command.finish(bool(options.get("verbose")))
        if not document:
            raise Error(f"tfreplay exited {status} with no result; install it again")
        return kind(
            status,
            json.loads(document),
            text.read_text("utf-8", "replace"),
            page.read_text("utf-8"),
        )


def replay(source: Paths, **options: Unpack[_options.ReplayOptions]) -> ReplayResult:
    """Runs the recorded calls again, and compares with the recorded results."""
    words = ["replay", *source_words(source)]
    return run_command(ReplayResult, words, options, _options.ReplayOptions)


def compare(source: FilePath, **options: Unpack[_options.CompareOptions]) -> ReplayResult:
    """Runs the calls on two setups in lockstep, and compares them with each other."""
    words = ["compare", *source_words(source)]
    return run_command(ReplayResult, words, options, _options.CompareOptions)


def explain(source: FilePath, **options: Unpack[_options.ExplainOptions]) -> Explanation:
    """Finds the op and the setting behind a difference, or with `nan=True` the op behind a NaN."""
    words = ["explain", *source_words(source)]
    return run_command(Explanation, words, options, _options.ExplainOptions)


def diff(first: FilePath, second: FilePath, **options: Unpack[_options.DiffOptions]) -> DiffResult:
    """Compares two recordings, and runs nothing."""
    words = ["diff", *source_words([first, second])]
    return run_command(DiffResult, words, options, _options.DiffOptions)


def check(
    program_or_first: Sequence[str] | FilePath,
    second: FilePath | None = None,
    **options: Unpack[_options.CheckOptions],
) -> CheckResult:
    """Says whether a program does in a new environment what it did in an old one.

    It takes the program's command as a list, which it then runs twice, or else two recordings.
    """
    if isinstance(program_or_first, (str, os.PathLike)) and second is not None:
        words = ["check", *source_words([program_or_first, second])]
        return run_command(CheckResult, words, options, _options.CheckOptions)
    if isinstance(program_or_first, (str, os.PathLike)) or second is not None:
        raise TypeError('give a command as a list, such as ["python", "app.py"], or two recordings')
    program = [os.fspath(word) for word in program_or_first]
    return run_command(CheckResult, ["check"], options, _options.CheckOptions, program=program)


def bench(source: FilePath, **options: Unpack[_options.BenchOptions]) -> BenchResult:
    """Times the calls, finds where the time goes, and compares setups."""
    words = ["bench", *source_words(source)]
    return run_command(BenchResult, words, options, _options.BenchOptions)


def watch(
    source: FilePath,
    callback: Callable[[WatchedTensor], object] | None = None,
    **options: Unpack[_options.WatchOptions],
) -> WatchResult:
    """Runs the calls, and gives each tensor inside them to `callback`, on the calling thread.

    An exception from the callback stops the run, and is raised here.
    """
    words = ["watch", *source_words(source)]
    if callback is None:
        return run_command(WatchResult, words, options, _options.WatchOptions)

    def deliver(frame: dict[str, Any]) -> None:
        names = ("call", "node", "slot", "op", "iteration", "dtype", "summary")
        callback(WatchedTensor(value=frame["tensors"][0], **{name: frame[name] for name in names}))

    return run_command(WatchResult, [*words, "--frames"], options, _options.WatchOptions, deliver)
