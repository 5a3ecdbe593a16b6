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
    return _Field(*path)


@dataclass(frozen=True, repr=False)
class Result:
    """True only if the command exited 0, so that `assert result` is a real check."""

    exit_status: int
    json: dict[str, Any]  # As docs/json.md describes.
    text: str
    html: str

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
        names = [one.name for one in fields(Unchecked)]
        entries = self.json["coverage"]["unchecked"]
        return [Unchecked(**{name: entry[name] for name in names}) for entry in entries]


class ReplayResult(_Judged):
    """From `replay` and `compare`."""

    verdict: str = _field()
    total_calls: int = _field("calls", "total")
    compared_tensors: int = _field("tensors", "compared")
    identical_tensors: int = _field("tensors", "identical")
    first_failure: dict[str, Any] | None = _field()


@dataclass(frozen=True)
class Culprit:
    call: int
    node: str
    op: str
    covers: list[str]


class Explanation(_Judged):
    """From `explain`. It is `ok` only if there was nothing to explain."""

    cause: str | None = _field()

    @property
    def culprit(self) -> Culprit | None:
        found = self.json["culprit"]
        return (
            Culprit(found["call"], found["node"], found["op"], found["covers"]) if found else None
        )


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
