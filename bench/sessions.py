"""The benchmark's rows for Session calls."""

import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from measuring import HERE, OURS, TFREPLAY, Row, interleaved, peak_megabytes, start_replay

STOCK = Path("stock.log")


@dataclass(frozen=True)
class Load:
    name: str
    floats: int
    calls: int


SCALAR = Load("scalar", 1, 40_000)
MEDIUM = Load("200 kB", 50_000, 2_000)
LARGE = Load("19 MB", 4_750_000, 40)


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


def memory_row() -> Row:
    recorded("slice", Load("", 2, 5_000))
    tensorflow_alone = peak_megabytes(start_replay())["tfreplay-worker"]
    recorded("slice", Load("", LARGE.floats, 105))
    peaks = peak_megabytes(start_replay())
    ours = peaks["tfreplay"] + peaks["tfreplay-worker"] - tensorflow_alone
    return Row(
        f"Memory to replay {OURS.stat().st_size / 1e9:.1f} GB of 19 MB calls; the limit",
        ours,
        300,
        "MB",
        1,
    )


def rows() -> Iterator[Row]:
    for load in (SCALAR, MEDIUM, LARGE):
        yield from recording_rows(load)
    for load in (SCALAR, MEDIUM, LARGE):
        yield replay_row(load)
    yield memory_row()
