"""Measures recording and replay beside their peers, in one run; see docs/performance.md."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TFREPLAY = str(HERE.parent / "build/bin/tfreplay")
ROUNDS = 3
OURS, STOCK = Path("run.tfreplay"), Path("stock.log")


@dataclass(frozen=True)
class Load:
    name: str
    floats: int
    calls: int


SCALAR = Load("scalar", 1, 40_000)
MEDIUM = Load("200 kB", 50_000, 2_000)
LARGE = Load("19 MB", 4_750_000, 40)


@dataclass(frozen=True)
class Row:
    what: str
    ours: float
    peer: float
    unit: str
    target: float | None  # The largest ratio that meets it.

    def __str__(self) -> str:
        ratio = self.ours / self.peer
        goal = (
            ""
            if self.target is None
            else f"{self.target:g}: {'met' if ratio <= self.target else 'MISSED'}"
        )
        amounts = (f"{amount:,.1f} {self.unit}" for amount in (self.ours, self.peer))
        return "| " + " | ".join((self.what, *amounts, f"{ratio:.2f}", goal)) + " |"


def workload(mode: str, load: Load, *prefix: str) -> float:
    """Microseconds per call, as the program itself sees them."""
    command = [
        *prefix,
        sys.executable,
        str(HERE / "workload.py"),
        mode,
        str(load.floats),
        str(load.calls),
    ]
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL)) * 1e6


def recorded(mode: str, load: Load) -> float:
    OURS.unlink(missing_ok=True)
    return workload(mode, load, TFREPLAY, "record", "--strict", "-o", str(OURS), "--")


def interleaved(*measures: Callable[[], float]) -> list[float]:
    """The median of each measure, taken in turns so that the machine's moods hit all alike."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def start_replay(*flags: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [TFREPLAY, "replay", str(OURS), "--tf", sys.executable, *flags], stdout=subprocess.DEVNULL
    )


def replay_seconds(*flags: str) -> float:
    start = time.perf_counter()
    if start_replay(*flags).wait() != 0:
        raise RuntimeError("the replay did not pass")
    return time.perf_counter() - start


def recording_rows(load: Load) -> Iterator[Row]:
    plain, stock, ours = interleaved(
        lambda: workload("callable", load),
        lambda: workload("callable", load, "env", f"TF_REPLAY_LOG_FILE={STOCK.resolve()}"),
        lambda: recorded("callable", load),
    )
    yield Row(
        f"Time added to a {load.name} call; stock logger", ours - plain, stock - plain, "µs", 0.5
    )
    sizes = (path.stat().st_size / 1e6 for path in (OURS, STOCK))
    yield Row(f"File of {load.calls:,} such calls; stock log", next(sizes), next(sizes), "MB", None)
    STOCK.unlink()


def replay_row(load: Load) -> Row:
    recorded("run", load)
    mode = "run" if load is SCALAR else "reload"
    # Loading TensorFlow and the first calls are left out of both sides.
    whole, start_up, loop = interleaved(
        replay_seconds, lambda: replay_seconds("--calls", "1-7"), lambda: workload(mode, load)
    )
    return Row(
        f"Replaying a {load.name} call; Python loop",
        (whole - start_up) / load.calls * 1e6,
        loop,
        "µs",
        1,
    )


def peak_megabytes() -> dict[str, float]:
    """The peak resident memory of a replay's processes, by name."""
    peaks: dict[str, float] = {}
    replay = start_replay()
    while replay.poll() is None:
        with contextlib.suppress(OSError, KeyError):
            children = Path(f"/proc/{replay.pid}/task/{replay.pid}/children").read_text().split()
            for pid in (replay.pid, *children):
                status = dict(
                    line.split(":\t", 1)
                    for line in Path(f"/proc/{pid}/status").read_text().splitlines()
                )
                peaks[status["Name"]] = int(status["VmHWM"].split()[0]) * 1024 / 1e6
        time.sleep(0.005)
    if replay.returncode != 0:
        raise RuntimeError("the replay did not pass")
    return peaks


def memory_row() -> Row:
    recorded("slice", Load("", 2, 5_000))
    tensorflow_alone = peak_megabytes()["tfreplay-worker"]
    recorded("slice", Load("", LARGE.floats, 105))
    peaks = peak_megabytes()
    ours = peaks["tfreplay"] + peaks["tfreplay-worker"] - tensorflow_alone
    return Row(
        f"Memory to replay {OURS.stat().st_size / 1e9:.1f} GB of 19 MB calls; the limit",
        ours,
        300,
        "MB",
        1,
    )


def main() -> None:
    print("| Work; peer | tfreplay | Peer | Ratio | Target |\n|---|--:|--:|--:|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for load in (SCALAR, MEDIUM, LARGE):
            for row in recording_rows(load):
                print(row, flush=True)
        for load in (SCALAR, MEDIUM, LARGE):
            print(replay_row(load), flush=True)
        print(memory_row())


if __name__ == "__main__":
    main()
