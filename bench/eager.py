"""The benchmark's rows for Keras and eager code."""

import subprocess
import sys
from collections.abc import Iterator

from measuring import HERE, OURS, TFREPLAY, Row, interleaved, peak_megabytes, start_replay

RECORD = (TFREPLAY, "record", "--strict", "--force", "-o", str(OURS), "--")


def start(mode: str, steps: int, *prefix: str) -> subprocess.Popen[bytes]:
    command = [*prefix, sys.executable, str(HERE / "eager_workload.py"), mode, str(steps)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def milliseconds(mode: str, steps: int, *prefix: str) -> float:
    return float(start(mode, steps, *prefix).communicate()[0]) * 1e3


def file_megabytes(steps: int) -> float:
    milliseconds("predict", steps, *RECORD)
    return OURS.stat().st_size / 1e6


def memory(calls: int) -> dict[str, float]:
    recording = peak_megabytes(start("tiny", calls // 2, *RECORD))
    replay = peak_megabytes(start_replay())
    return {
        "the program": recording["python"],
        "`record`": recording["tfreplay"],
        "`replay`": replay["tfreplay"],
        "its worker": replay["tfreplay-worker"],
    }


def rows() -> Iterator[Row]:
    plain, recorded = interleaved(
        lambda: milliseconds("fit", 200), lambda: milliseconds("fit", 200, *RECORD), rounds=7
    )
    yield Row("A recorded Keras training step; not recorded", recorded, plain, "ms", 1.05)
    yield Row(
        "File of ten passes over the same weights and batches; of one",
        file_megabytes(200),
        file_megabytes(20),
        "MB",
        1.05,
    )
    short, long = memory(10_000), memory(100_000)
    for name in long:
        yield Row(
            f"Memory of {name} after 100,000 eager calls; after 10,000",
            long[name],
            short[name],
            "MB",
            1.05,
        )
