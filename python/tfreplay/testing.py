"""Turns recordings into regression tests."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Callable, Iterable

from tfreplay._commands import find_sources, replay
from tfreplay._options import Paths, ReplayOptions
from tfreplay._results import ReplayResult
from tfreplay._spread import checked_setups, merged_options, setup_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["assert_replays", "regression_test"]


def assert_replays(
    source: Paths, *, identical: bool = False, **options: Unpack[ReplayOptions]
) -> ReplayResult:
    """Raises AssertionError unless the replay passes. `identical` requires bit-for-bit results."""
    __tracebackhide__ = True
    result = replay(source, **options).check()
    if identical and result.verdict != "identical":
        raise AssertionError(result.text)
    return result


def regression_test(
    sources: Paths,
    setups: Iterable[ReplayOptions] = ({},),
    *,
    identical: bool = False,
    **options: Unpack[ReplayOptions],
) -> Callable[..., None]:
    """A pytest test with a case for each source and setup. Give it a name that starts with test_.

    A folder with no recording raises Error, since a test with no case would pass.
    """
    import pytest

    setups = checked_setups(setups, options)
    found = [os.path.abspath(source) for source in find_sources(sources)]
    top = os.path.commonpath([os.path.dirname(source) for source in found])
    cases = [
        pytest.param(
            source,
            merged_options(options, setup),
            id=os.path.relpath(source, top) + (f" {setup_name(setup)}" if setup else ""),
        )
        for source in found
        for setup in setups
    ]

    @pytest.mark.parametrize(("recording", "replay_options"), cases)
    def test(recording: str, replay_options: ReplayOptions) -> None:
        __tracebackhide__ = True
        assert_replays(recording, identical=identical, **replay_options)

    marked: Callable[..., None] = test
    return marked
