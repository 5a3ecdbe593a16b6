"""What the benchmark's parts share."""

import contextlib
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TFREPLAY_BUILD", HERE.parent / "build")).resolve()
TFREPLAY = str(BUILD / "bin/tfreplay")
OURS = Path("run.tfreplay")
STOCK = Path("stock.log")
# Each goes before a program's command.
RECORD = [TFREPLAY, "record", "--strict", "--force", "-o", str(OURS), "--"]
WITH_STOCK_LOG = ["env", f"TF_REPLAY_LOG_FILE={STOCK}"]
ROUNDS = 3


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    peer: float
    unit: str
    target: float | None  # The largest ratio that meets it.

    def __str__(self) -> str:
        ratio = self.ours / self.peer if self.peer else math.inf if self.ours else 0
        goal = (
            ""
            if self.target is None
            else f"{self.target:.3g}: {'met' if ratio <= self.target else 'MISSED'}"
        )
        amounts = (
            f"{amount:,.1f} {self.unit}" if self.unit else f"{amount:,.0f}"
            for amount in (self.ours, self.peer)
        )
        return (
            "| "
            + " | ".join((self.what, *amounts, f"{ratio:.{2 if ratio >= 0.1 else 3}f}", goal))
            + " |"
        )


def interleaved(*measures: Callable[[], float]) -> list[float]:
    """The median of each measure, taken in turns so that the machine's moods hit all alike."""
    results = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def start_taking_turns(command: list[str]) -> subprocess.Popen[bytes]:
    """For a program that answers each line of its input with a time in seconds."""
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def take_turn(program: subprocess.Popen[bytes]) -> float:
    assert program.stdin is not None and program.stdout is not None
    program.stdin.write(b"\n")
    program.stdin.flush()
    return float(program.stdout.readline())


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def start_replay(*flags: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [TFREPLAY, "replay", str(OURS), "--tf", sys.executable, *flags], stdout=subprocess.DEVNULL
    )


def peak_megabytes(process: subprocess.Popen[bytes]) -> dict[str, float]:
    """The peak resident memory of a command that must pass, and of its children, by name."""
    peaks: dict[str, float] = {}
    while process.poll() is None:
        with contextlib.suppress(OSError, KeyError):
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            for pid in (process.pid, *children):
                status = dict(
                    line.split(":\t", 1)
                    for line in Path(f"/proc/{pid}/status").read_text().splitlines()
                )
                peak = int(status["VmHWM"].split()[0]) * 1024 / 1e6
                peaks[status["Name"]] = max(peak, peaks.get(status["Name"], 0))
        time.sleep(0.005)
    if process.returncode != 0:
        raise RuntimeError("a measured command failed")
    return peaks
