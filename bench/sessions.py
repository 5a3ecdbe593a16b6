"""The benchmark's rows for Session calls."""

import json
import os
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from measuring import (
    HERE,
    OURS,
    RECORD,
    STOCK,
    TFREPLAY,
    WITH_STOCK_LOG,
    Row,
    interleaved,
    peak_megabytes,
    start_replay,
)


@dataclass(frozen=True)
class Load:
    name: str
    floats: int
    calls: int
    pause: float = 0  # Seconds between calls.


LARGE = Load("19 MB call", 4_750_000, 100, 0.05)
FLOOD = Load("19 MB call with no pause", LARGE.floats, 60)
PRODUCT = Load("chain of matrix products", 128 * 128, 1_000)


def command_for(mode: str, load: Load, *prefix: str) -> list[str]:
    numbers = map(str, (load.floats, load.calls, load.pause))
    return [*prefix, sys.executable, str(HERE / "workload.py"), mode, *numbers]


def workload(mode: str, load: Load, *prefix: str) -> float:
    """Microseconds per call, as the program itself sees them."""
    command = command_for(mode, load, *prefix)
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL)) * 1e6


def added_costs(load: Load) -> tuple[list[float], list[float]]:
    """What tfreplay and the stock logger add to a call, in µs: its time, and processor time."""
    prefixes: tuple[list[str], ...] = ([], RECORD, WITH_STOCK_LOG)
    used: list[list[float]] = [[] for _ in prefixes]

    def measure(index: int) -> float:
        OURS.unlink(missing_ok=True)
        STOCK.unlink(missing_ok=True)
        before = sum(os.times()[2:4])
        took = workload("callable", load, *prefixes[index])
        used[index].append((sum(os.times()[2:4]) - before) / load.calls * 1e6)
        return took

    plain, *others = interleaved(*(partial(measure, index) for index in range(len(prefixes))))
    plain_cpu, *others_cpu = (float(np.median(each)) for each in used)
    return [took - plain for took in others], [cpu - plain_cpu for cpu in others_cpu]


def memcpy_microseconds(floats: int) -> float:
    source, copy = np.ones((2, floats), np.float32)
    return (
        float(np.median(timeit.repeat(lambda: np.copyto(copy, source), number=1, repeat=21))) * 1e6
    )


def recording_rows() -> Iterator[Row]:
    for load in (LARGE, FLOOD):
        (ours, stock), (our_cpu, stock_cpu) = added_costs(load)
        yield Row(f"Time added to a {load.name}; stock logger", ours, stock, "µs", 0.1)
        if load is LARGE:
            yield Row(
                f"Time added to a {load.name}; memcpy",
                ours,
                memcpy_microseconds(load.floats),
                "µs",
                2,
            )
            yield Row(
                f"CPU added to a {load.name}, in all processes; stock logger",
                our_cpu,
                stock_cpu,
                "µs",
                1 / 3,
            )
    STOCK.unlink()


def replay_microseconds(load: Load, inside: list[float]) -> float:
    """For one call. It also adds the time inside TensorFlow to `inside`."""

    def replay(*flags: str) -> tuple[float, float]:
        start = time.perf_counter()
        command = [TFREPLAY, "replay", str(OURS), "--tf", sys.executable, "--json", *flags]
        report = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        return (time.perf_counter() - start) * 1e6, report["time"]["replayed_us"]

    # Loading TensorFlow and the first calls are left out.
    whole, start_up = replay(), replay("--calls", "1-7")
    inside.append((whole[1] - start_up[1]) / load.calls)
    return (whole[0] - start_up[0]) / load.calls


def replay_rows() -> Iterator[Row]:
    scalar = Load("scalar call", 1, 50_000)
    workload("run", scalar, *RECORD)
    ours, loop = interleaved(
        lambda: replay_microseconds(scalar, []), lambda: workload("run", scalar)
    )
    yield Row("Replaying and checking a scalar call; Python loop", ours, loop, "µs", 0.25)
    for mode, load in (("product", PRODUCT), ("run", replace(LARGE, pause=0))):
        workload(mode, load, *RECORD)
        inside: list[float] = []
        (ours,) = interleaved(partial(replay_microseconds, load, inside))
        name = f"Replaying and checking a {load.name}; time inside TensorFlow"
        yield Row(name, ours, float(np.median(inside)), "µs", 1.1)


def memory_row() -> Row:
    workload("slice", Load("", 2, 5_000), *RECORD)
    tensorflow_alone = peak_megabytes(start_replay())["tfreplay-worker"]
    workload("slice", Load("", LARGE.floats, 105), *RECORD)
    peaks = peak_megabytes(start_replay())
    ours = peaks["tfreplay"] + peaks["tfreplay-worker"] - tensorflow_alone
    name = f"Memory to replay {OURS.stat().st_size / 1e9:.1f} GB of 19 MB calls; the limit"
    return Row(name, ours, 300, "MB", 1)


def rows() -> Iterator[Row]:
    yield from recording_rows()
    yield from replay_rows()
    yield memory_row()
