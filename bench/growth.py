"""The benchmark's rows for eager code, datasets, the referee, `check` and converted models, each at
ten times the usual size."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import HERE, OURS, RECORD, TFREPLAY, Row, peak_megabytes

# For each job: what it counts, how many are usual, and the flags of its replay.
JOBS = {
    "ops": ("eager ops", 200_000, []),
    "datasets": ("datasets with a random function each", 100, []),
    "noisy_steps": ("training steps that need the referee", 1000, ["--set", "grappler=off"]),
    "steps": ("training steps under `check`", 1000, []),
    "requests": ("calls held against a LiteRT file", 5000, ["--converted", "model.tflite"]),
}


def cost(job: str, size: int) -> tuple[float, float]:
    """Seconds to record and judge, and the most memory that `tfreplay` takes for either."""
    program = [sys.executable, str(HERE / "growth_workload.py"), job, str(size)]
    tensorflow = ["--tf", sys.executable, "--json"]
    commands = [
        [*RECORD, *program],
        [TFREPLAY, "replay", str(OURS), *tensorflow, *JOBS[job][2]],
    ]
    if job == "steps":
        commands = [[TFREPLAY, "check", "--base-tf", sys.executable, *tensorflow, "--", *program]]
    start, peaks, report = time.perf_counter(), [], Path("report.json")
    for command in commands:
        with report.open("w") as output:
            process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
            peaks.append(peak_megabytes(process)["tfreplay"])
    took = time.perf_counter() - start
    if job == "noisy_steps" and json.loads(report.read_text())["rounding"]["values"] == 0:
        raise RuntimeError("the job needed no referee")
    return took, max(peaks)


def rows() -> Iterator[Row]:
    for job, (name, usual, _) in JOBS.items():
        large, small = cost(job, 10 * usual), cost(job, usual)
        start_up = cost(job, 4)[0]
        what = f"{10 * usual:,} {name}; {usual:,}"
        yield Row(what, large[0] - start_up, small[0] - start_up, "s", 10)
        yield Row("Memory of `tfreplay` for that", large[1], small[1], "MB", 10)
