"""The benchmark's rows for writing timelines."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import HERE, TFREPLAY, Row, interleaved, seconds

NODES = 100_000


def workload(*arguments: object) -> str:
    command = [sys.executable, str(HERE / "trace_workload.py"), *map(str, arguments)]
    return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)


def ours(source: str) -> list[str]:
    return [TFREPLAY, "trace", source, "-o", "trace.json", "--force"]


def our_milliseconds(source: str) -> float:
    Path("trace.json").unlink(missing_ok=True)
    return seconds(ours(source)) * 1e3


def our_megabytes(source: str) -> float:
    """A child's peak starts from its parent's size, so a small parent of its own measures it."""
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", measure, *ours(source)]
    return int(subprocess.check_output(command, stderr=subprocess.DEVNULL)) * 1024 / 1e6


def rows() -> Iterator[Row]:
    workload("run", "chain.pb", NODES)
    megabytes = []

    def their_milliseconds() -> float:
        cost = json.loads(workload("timeline", "chain.pb"))
        megabytes.append(cost["megabytes"])
        return float(cost["seconds"]) * 1e3

    times = interleaved(lambda: our_milliseconds("chain.pb"), their_milliseconds)
    yield Row(
        "Writing the timeline of 100,000 nodes; `timeline.py`", times[0], times[1], "ms", 0.025
    )
    yield Row(
        "Memory for that; `timeline.py`", our_megabytes("chain.pb"), min(megabytes), "MB", 0.1
    )

    workload("overlap", "many.pb", NODES)
    workload("overlap", "few.pb", NODES // 10)
    many, few = interleaved(lambda: our_milliseconds("many.pb"), lambda: our_milliseconds("few.pb"))
    yield Row("Writing 100,000 ops that all overlap; 10,000", many, few, "ms", 12)
