"""The benchmark's rows for `explain`."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import HERE, TFREPLAY, Row, interleaved, seconds


def record(workload: str) -> str:
    file = f"{workload}.tfreplay"
    program = [sys.executable, str(HERE / "explain_workload.py"), workload]
    command = [TFREPLAY, "record", "--force", "-o", file, "--", *program]
    subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    return file


def resident_bytes(pid: int, with_children: bool = True) -> int:
    total = 0
    with contextlib.suppress(OSError):
        total = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children") if with_children else ():
            total += sum(resident_bytes(int(child)) for child in children.read_text().split())
    return total


def explain(
    file: str, is_compiled: bool = False, with_workers: bool = True
) -> tuple[float, float, int]:
    """The seconds, the megabytes and the compilations that it takes. Its progress shows."""
    setups = ["--tf", sys.executable, "--base-set", "grappler=off"]
    setups += ["--base-set", "xla=off"] if is_compiled else []
    start, peak = time.perf_counter(), 0
    with Path("explanation.json").open("w+") as output:
        process = subprocess.Popen([TFREPLAY, "explain", file, *setups, "--json"], stdout=output)
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid, with_workers))
            time.sleep(0.05)
        elapsed = time.perf_counter() - start
        output.seek(0)
        found = json.load(output)
    cause = "xla=off" if is_compiled else "grappler.constant_folding=off"
    if not found["culprit"]["node"].endswith("fault") or cause not in found["cause"]:
        raise RuntimeError(f"explain missed the planted fault: {found}")
    return elapsed, peak / 1e6, found["compilations"]


def rows() -> Iterator[Row]:
    tiny = record("100")
    replay = [TFREPLAY, "replay", tiny, "--tf", sys.executable]
    explaining, replaying = interleaved(lambda: explain(tiny)[0], lambda: seconds(replay))
    yield Row("`explain` on 100 nodes; a replay of them", explaining, replaying, "s", 5)
    large, small = record("10000"), record("1000")
    many, few = interleaved(lambda: explain(large)[0], lambda: explain(small)[0])
    yield Row("`explain` on 10,000 nodes; on 1,000", many, few, "s", 12)
    yield from compiled_rows()
    yield from loop_rows()


def resnet_rows() -> Iterator[Row]:
    file, peaks = record("resnet"), []

    def explaining() -> float:
        elapsed, megabytes, _ = explain(file)
        peaks.append(megabytes)
        return elapsed

    replay = [TFREPLAY, "replay", file, "--tf", sys.executable]
    times = interleaved(explaining, lambda: seconds(replay))
    yield Row("`explain` on a ResNet-50 call; its replay", times[0], times[1], "s", 5)
    yield Row("Memory to explain it, in all processes; the limit", max(peaks), 4000, "MB", 1)


def compiled_rows() -> Iterator[Row]:
    compilations = explain(record("compiled_resnet"), is_compiled=True)[2]
    yield Row(
        "Compilations to name an op in a compiled ResNet-50; the limit", compilations, 40, "", 1
    )


def loop_rows() -> Iterator[Row]:
    file = record("loop")
    replaying = seconds([TFREPLAY, "replay", file, "--tf", sys.executable])
    elapsed, megabytes, _ = explain(file, with_workers=False)
    yield Row(
        "`explain` on a loop of 50,000 iterations; a replay of it", elapsed, replaying, "s", 30
    )
    yield Row("Memory to explain it, without TensorFlow's own; the limit", megabytes, 500, "MB", 1)
