"""The benchmark's rows for the size of a recording, and for finding things in a large one."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import HERE, OURS, RECORD, STOCK, TFREPLAY, WITH_STOCK_LOG, Row, interleaved, seconds

WORKLOAD = [sys.executable, str(HERE / "feeds_workload.py")]


def megabytes(prefix: list[str], path: Path, kind: str, calls: int) -> float:
    subprocess.run([*prefix, *WORKLOAD, kind, str(calls)], check=True, stderr=subprocess.DEVNULL)
    return path.stat().st_size / 1e6


def look_milliseconds(path: str, *flags: str) -> float:
    shutil.rmtree("call", ignore_errors=True)
    return seconds([TFREPLAY, "inspect", path, *flags]) * 1e3


def inference_rows() -> Iterator[Row]:
    workload = [sys.executable, str(HERE / "inference_workload.py")]
    subprocess.run([*workload, "save"], check=True, stderr=subprocess.DEVNULL)
    models = {
        "saved_model": ("a loaded SavedModel", list(Path("saved_model").rglob("*"))),
        "keras": ("an eager Keras model with loaded weights", [Path("keras.weights.h5")]),
    }
    for kind, (name, files) in models.items():
        traffic = subprocess.check_output([*RECORD, *workload, kind], stderr=subprocess.DEVNULL)
        least = int(traffic) + sum(file.stat().st_size for file in files if file.is_file())
        what = f"File of 50 requests to {name}; the model and its traffic"
        yield Row(what, OURS.stat().st_size / 1e6, least / 1e6, "MB", 1.1)


def rows() -> Iterator[Row]:
    yield from inference_rows()
    for kind in ("floats", "images", "ids"):
        ours, stock = (
            megabytes(RECORD, OURS, kind, 500),
            megabytes(WITH_STOCK_LOG, STOCK, kind, 500),
        )
        yield Row(f"File of 500 calls that feed {kind}; stock log", ours, stock, "MB", 1.01)
    many, one = (megabytes(RECORD, OURS, "repeated", calls) * 1e3 for calls in (500, 1))
    yield Row("File of 500 calls with the same 200 kB feed; of one", many, one, "kB", 1.1)

    sizes = {"large": 25_000, "small": 250}
    for name, calls in sizes.items():
        megabytes(RECORD, OURS, "floats", calls)
        OURS.rename(name)
    large, small = interleaved(*(partial(look_milliseconds, name) for name in sizes))
    yield Row("`inspect` of 5 GB; of 50 MB", large, small, "ms", 3)
    large, small = interleaved(
        *(
            partial(look_milliseconds, name, "--calls", str(calls * 3 // 4), "--outdir", "call")
            for name, calls in sizes.items()
        )
    )
    yield Row("Writing out one call of 5 GB; of 50 MB", large, small, "ms", 3)
    Path("large").unlink()
