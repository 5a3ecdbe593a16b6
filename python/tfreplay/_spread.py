"""Replays many sources on many setups, over any executor."""

from __future__ import annotations

import concurrent.futures
import html
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable, Iterator, Sequence

from tfreplay._commands import find_sources, replay
from tfreplay._options import Paths, ReplayOptions, flags_of
from tfreplay._program import Error, scratch_folder
from tfreplay._results import ReplayResult

if TYPE_CHECKING:
    from typing_extensions import Unpack


def setup_name(setup: ReplayOptions) -> str:
    shown = {key: value for key, value in setup.items() if key != "inputs"}
    return " ".join(flags_of(shown, ReplayOptions, Path())) or "as recorded"


def merged_options(shared: ReplayOptions, setup: ReplayOptions) -> ReplayOptions:
    settings = {**shared.get("settings", {}), **setup.get("settings", {})}
    return {**shared, **setup, "settings": settings}


def checked_setups(setups: Iterable[ReplayOptions], shared: ReplayOptions) -> list[ReplayOptions]:
    """Checks the setups once, so that a mistake raises here and not in each job."""
    listed = list(setups)
    if not listed:
        raise Error("there is no setup to replay on; give at least one, such as {}")
    for setup in (shared, *listed):
        setup_name(setup)
        if setup.get("junit"):
            raise Error("each job would overwrite the junit file; give it to replay() instead")
    return listed


@dataclass(frozen=True)
class Outcome:
    """One source on one setup. It has a `result`, or else an `error`."""

    source: str
    setup: ReplayOptions
    result: ReplayResult | None = None
    error: str | None = None

    @property
    def ok(self) -> bool:
        return self.result is not None and self.result.ok

    def __bool__(self) -> bool:
        return self.ok

    @property
    def verdict(self) -> str:
        return "unverifiable" if self.result is None else self.result.verdict

    @property
    def text(self) -> str:
        return f"unverifiable: {self.error}\n" if self.result is None else self.result.text


def _summary_line(outcome: Outcome) -> str:
    line = f"  {outcome.verdict:<13} {outcome.source}  {setup_name(outcome.setup)}"
    if outcome.result is None:
        return line
    if outcome.result.unchecked:
        line += f" (not checked: {', '.join(entry.kind for entry in outcome.result.unchecked)})"
    applied = outcome.result.settings_files
    return line + "".join(f" ({one['file']} sets {one['flags']})" for one in applied)


class Outcomes:
    """The outcomes, ordered by source and then by setup. True only if all of them passed."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self._outcomes = list(outcomes)

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self._outcomes)

    def __len__(self) -> int:
        return len(self._outcomes)

    def __getitem__(self, index: int) -> Outcome:
        return self._outcomes[index]

    @property
    def ok(self) -> bool:
        return bool(self._outcomes) and all(self._outcomes)

    def __bool__(self) -> bool:
        return self.ok

    def check(self) -> Outcomes:
        """Raises AssertionError with the failed replays' reports, unless all passed."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(repr(self))
        return self

    def __repr__(self) -> str:
        lines = [f"{sum(map(bool, self))} of {len(self)} replays passed"]
        lines += map(_summary_line, self)
        lines += [
            f"\n== {one.source}  {setup_name(one.setup)}\n{one.text}" for one in self if not one
        ]
        return "\n".join(lines).rstrip("\n")

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _replay_there(
    source: str, content: dict[str, bytes] | None, options: ReplayOptions, _token: str
) -> ReplayResult:
    """`_token` is new each time, since Dask would answer an equal task from memory."""
    if content is None:
        return replay(source, **options)
    with scratch_folder() as folder:
        for name, data in content.items():
            Path(folder, name).write_bytes(data)
        return replay(Path(folder, os.path.basename(source)), **options)


def _content_of(source: str) -> dict[str, bytes]:
    """The source and the rules beside it, by their names."""
    rules = Path(source).parent / "tfreplay.toml"
    files = [Path(source), rules] if os.path.lexists(rules) else [Path(source)]
    try:
        return {file.name: file.read_bytes() for file in files}
    except OSError as error:
        raise Error(f"cannot send {source}: {error.strerror}; send_files takes files") from None


def _outcome_of(
    source: str, setup: ReplayOptions, future: concurrent.futures.Future[ReplayResult]
) -> Outcome:
    try:
        return Outcome(source, setup, future.result())
    except Error as error:
        return Outcome(source, setup, error=str(error))
    except (Exception, concurrent.futures.CancelledError) as error:
        return Outcome(source, setup, error=f"the executor lost it: {error!r}")


def _submit(executor: Any, *arguments: object) -> concurrent.futures.Future[ReplayResult]:
    future: concurrent.futures.Future[ReplayResult]
    try:
        future = executor.submit(_replay_there, *arguments, uuid.uuid4().hex)
    except concurrent.futures.BrokenExecutor as error:
        future = concurrent.futures.Future()
        future.set_exception(error)
    return future


def replay_many(
    sources: Paths,
    setups: Iterable[ReplayOptions] = ({},),
    *,
    executor: concurrent.futures.Executor | None = None,
    send_files: bool = False,
    **options: Unpack[ReplayOptions],
) -> Outcomes:
    """Replays each source, or each in a folder, with each of `setups` on top of `options`.

    Every worker needs tfreplay and the named TensorFlows, and, unless `send_files`, the sources at
    the same paths. Work that the executor loses is `unverifiable`, never a pass.
    """
    if executor is None:
        with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            return replay_many(sources, setups, executor=threads, send_files=send_files, **options)
    setups = checked_setups(setups, options)
    pending = []
    try:
        for source in find_sources(sources):
            content = _content_of(source) if send_files else None
            for setup in setups:
                merged = merged_options(options, setup)
                future = _submit(executor, os.path.abspath(source), content, merged)
                pending.append((source, setup, future))
        return Outcomes([_outcome_of(*job) for job in pending])
    finally:
        for _, _, future in pending:
            future.cancel()
