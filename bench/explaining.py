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


def resident_bytes(pid: int) -> int:
    """Of a process and all that it has started."""
    total = 0
    with contextlib.suppress(OSError):
        total = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(resident_bytes(int(child)) for child in children.read_text().split())
    return total


def explain(file: str) -> tuple[float, float]:
    """The seconds and the megabytes that it takes. Its progress shows."""
    setups = ["--tf", sys.executable, "--base-set", "grappler=off"]
    start, peak = time.perf_counter(), 0
    with Path("explanation.json").open("w+") as output:
        process = subprocess.Popen([TFREPLAY, "explain", file, *setups, "--json"], stdout=output)
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.05)
        elapsed = time.perf_counter() - start
        output.seek(0)
        found = json.load(output)
    if (found["culprit"]["node"], found["cause"]) != ("fault", "grappler.constant_folding=off"):
        raise RuntimeError(f"explain missed the planted fault: {found}")
    return elapsed, peak / 1e6


def rows() -> Iterator[Row]:
    tiny = record("100")
    replay = [TFREPLAY, "replay", tiny, "--tf", sys.executable]
    explaining, replaying = interleaved(lambda: explain(tiny)[0], lambda: seconds(replay))
    yield Row("`explain` on 100 nodes; a replay of them", explaining, replaying, "s", 5)
    elapsed, megabytes = explain(record("resnet"))
    yield Row("`explain` on a ResNet-50 call; the limit", elapsed, 60, "s", 1)
    yield Row("Memory to explain it, in all processes; the limit", megabytes, 4000, "MB", 1)
    large, small = record("10000"), record("1000")
    many, few = interleaved(lambda: explain(large)[0], lambda: explain(small)[0])
    yield Row("`explain` on 10,000 nodes; on 1,000", many, few, "s", 12)
