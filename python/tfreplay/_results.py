"""What the commands return. Each holds the command's JSON, its text and its page."""

from __future__ import annotations

import html
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, TypeVar

from tfreplay._options import FilePath

if TYPE_CHECKING:
    from numpy.typing import NDArray

_Self = TypeVar("_Self", bound="Result")


def notebook_frame(page: str) -> str:
    """The page in a sandbox, where it cannot reach the notebook."""
    return (
        '<iframe sandbox="allow-scripts" title="tfreplay report" '
        f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(page)}"></iframe>'
    )


class _Field:
    """A field of the JSON, as an attribute."""

    def __init__(self, *path: str) -> None:
        self._path = path

    def __set_name__(self, owner: type, name: str) -> None:
        self._path = self._path or (name,)

    def __get__(self, result: Result | None, owner: type) -> Any:
        if result is None:
            return self
        value: Any = result.json
        for key in self._path:
            value = value[key]
        return value


def _field(*path: str) -> Any:
    """Returns Any, so that type checkers believe each attribute's own annotation."""
    return _Field(*path)


def _made_from(kind: Any, entry: dict[str, Any]) -> Any:
    """A dataclass, from the JSON fields of the same names."""
    return kind(**{one.name: entry[one.name] for one in fields(kind)})


@dataclass(frozen=True, repr=False)
class Result:
    """True only if the command exited 0, so that `assert result` is a real check."""

    exit_status: int
    json: dict[str, Any]  # As docs/json.md describes.
    text: str
    html: str

    @property
    def settings_files(self) -> list[dict[str, Any]]:
        """Each tfreplay.toml that was applied, and what it set."""
        return list(self.json.get("settings_files", []))

    @property
    def ok(self) -> bool:
        return self.exit_status == 0

    def __bool__(self) -> bool:
        return self.ok

    def check(self: _Self) -> _Self:
        """Raises AssertionError with the text report, unless the result is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(self.text)
        return self

    def save_html(self, path: FilePath, *, force: bool = False) -> None:
        with open(path, "w" if force else "x", encoding="utf-8") as file:
            file.write(self.html)

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        return notebook_frame(self.html)


@dataclass(frozen=True)
class Unchecked:
    """One kind of work that was not checked. Unless it is accepted, the result is not `ok`."""

    kind: str
    count: int
    accepted: bool
    message: str
    remedy: str


class _Judged(Result):
    coverage: dict[str, Any] = _field()

    @property
    def unchecked(self) -> list[Unchecked]:
        return [_made_from(Unchecked, entry) for entry in self.json["coverage"]["unchecked"]]


@dataclass(frozen=True)
class Scores:
    """An output that looks like scores over classes, and how many of its rows changed."""

    tensor: str
    kind: str
    classes: int
    rows: int
    top_class_changed: int
    top_five_changed: int
    examples: list[dict[str, Any]]


@dataclass(frozen=True)
class Curve:
    """A scalar output through the steps of training, on both sides."""

    tensor: str
    steps: list[int]
    recorded: list[float]
    replayed: list[float]


@dataclass(frozen=True)
class Ruling:
    """Whether a difference was shown to be rounding, and how. The figures are root mean squares."""

    call: int
    tensor: str
    rounding: bool
    reason: str
    difference: float
    recorded_error: float | None
    replayed_error: float | None
    control_noise: float | None


def _ruling_of(difference: dict[str, Any]) -> Ruling:
    """JSON has no NaN or infinity, so those figures come as strings."""
    entry = {**difference, **difference["ruling"]}
    for name in ("difference", "recorded_error", "replayed_error", "control_noise"):
        if entry[name] is not None:
            entry[name] = float(entry[name])
    ruling: Ruling = _made_from(Ruling, entry)
    return ruling


class ReplayResult(_Judged):
    """From `replay` and `compare`."""

    verdict: str = _field()
    total_calls: int = _field("calls", "total")
    compared_tensors: int = _field("tensors", "compared")
    identical_tensors: int = _field("tensors", "identical")
    first_failure: dict[str, Any] | None = _field()

    def _of_each_source(self, key: str) -> list[Any]:
        return [report[key] for report in self.json.get("sources", [self.json]) if key in report]

    @property
    def scores(self) -> list[Scores]:
        return [_made_from(Scores, one) for each in self._of_each_source("scores") for one in each]

    @property
    def rulings(self) -> list[Ruling]:
        """Those of the differences that fail, and then those of the ones that are rounding."""
        findings = [one for each in self._of_each_source("findings") for one in each]
        differences = [one for finding in findings for one in finding["differences"]]
        differences += [one for each in self._of_each_source("rounding") for one in each["tensors"]]
        return [_ruling_of(one) for one in differences if one["ruling"]]

    @property
    def loss(self) -> Curve | None:
        """None if nothing was trained, or if there are several sources."""
        curve = self.json.get("loss")
        if curve is None:
            return None
        recorded, replayed = (list(map(float, curve[side])) for side in ("recorded", "replayed"))
        return Curve(curve["tensor"], curve["steps"], recorded, replayed)


@dataclass(frozen=True)
class Culprit:
    call: int
    node: str
    op: str
    covers: list[str]
    source: str | None = None
    scope: str | None = None
    confirmed: bool = False


class Explanation(_Judged):
    """From `explain`. It is `ok` only if there was nothing to explain."""

    cause: str | None = _field()
    step: int | None = _field()
    loss: str | None = _field()
    chances: list[dict[str, Any]] = _field()

    @property
    def culprit(self) -> Culprit | None:
        return _made_from(Culprit, self.json["culprit"]) if self.json["culprit"] else None

    @property
    def culprits(self) -> list[Culprit]:
        return [_made_from(Culprit, found) for found in self.json["culprits"]]


class DiffResult(ReplayResult):
    """From `diff`. The first recording plays the part of the recorded results."""

    causes: list[str] = _field()
    graph_differences: list[dict[str, Any]] = _field()
    feed_differences: list[dict[str, Any]] = _field()


class CheckResult(ReplayResult):
    """From `check`. The old run plays the part of the recorded results."""

    origin: str | None = _field()
    still_runs: bool = _field()
    speed: dict[str, float] | None = _field()

    @property
    def culprit(self) -> Culprit | None:
        return _made_from(Culprit, self.json["culprit"]) if self.json["culprit"] else None


class BenchResult(Result):
    median_us: float | None = _field()
    p99_us: float | None = _field()
    first_call_us: float | None = _field()
    peak_bytes: int | None = _field()
    ops: list[dict[str, Any]] = _field()
    ratio: float | None = _field()
    ratio_low: float | None = _field()
    ratio_high: float | None = _field()


class WatchResult(Result):
    tensors: int = _field()
    nodes: list[dict[str, Any]] = _field()
    first_nan_or_inf: dict[str, Any] | None = _field()


@dataclass(frozen=True, eq=False)
class WatchedTensor:
    call: int
    node: str
    slot: int
    op: str | None
    iteration: int | None
    dtype: str | None
    summary: dict[str, Any] | None
    value: NDArray[Any] | None = field(repr=False)
