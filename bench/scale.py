"""The benchmark's rows for jobs of ten times the usual size."""

import subprocess
import sys
import time
from collections.abc import Iterator

from measuring import HERE, OURS, RECORD, Row, peak_megabytes, start_replay

SIZES = {
    "calls": (1_000_000, 100_000),
    "nodes": (100_000, 10_000),
    "megabytes": (3000, 300),
    "threads": (64, 6),
    "processes": (32, 3),
}


def cost(kind: str, size: int) -> tuple[float, float]:
    """Seconds to record and replay, and the most memory that `tfreplay` takes for either."""
    start = time.perf_counter()
    command = [*RECORD, sys.executable, str(HERE / "scale_workload.py"), kind, str(size)]
    recording = peak_megabytes(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    replay = peak_megabytes(start_replay())
    took = time.perf_counter() - start
    OURS.unlink()
    return took, max(recording["tfreplay"], replay["tfreplay"])


def rows() -> Iterator[Row]:
    for kind, (large, usual) in SIZES.items():
        ours, peer = cost(kind, large), cost(kind, usual)
        name = "MB in one tensor" if kind == "megabytes" else kind
        yield Row(
            f"Recording and replaying {large:,} {name}; {usual:,}",
            ours[0],
            peer[0],
            "s",
            large / usual,
        )
        yield Row("Memory of `tfreplay` for that", ours[1], peer[1], "MB", large / usual)
