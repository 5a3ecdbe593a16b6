"""Gives pytest the `tfreplay_recording` fixture. Installing the package enables it."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Iterator

import pytest

from tfreplay._block import recording


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--tfreplay-dir",
        metavar="DIR",
        help="keep the recordings of tfreplay_recording there (default: each test's tmp_path)",
    )


@pytest.fixture
def tfreplay_recording(request: pytest.FixtureRequest, tmp_path: Path) -> Iterator[Path]:
    """Records the test's TensorFlow calls, in a file that is named after the test."""
    chosen = request.config.getoption("--tfreplay-dir")
    folder = Path(str(request.config.invocation_params.dir), chosen) if chosen else tmp_path
    folder.mkdir(parents=True, exist_ok=True)
    test = request.node.nodeid
    # Two tests' names may differ only in what a file's name cannot hold.
    name = re.sub(r"[^\w.-]+", "-", test).strip("-")[-60:]
    mark = hashlib.sha256(test.encode()).hexdigest()[:8]
    path = folder / f"{name}-{mark}.tfreplay"
    # An earlier run's file must not pass for that of a test which now makes no call.
    if path.exists():
        path.unlink()
    with recording(path):
        yield path
