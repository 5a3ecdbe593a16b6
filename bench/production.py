"""The benchmark's rows for what a production job pays."""

import contextlib
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from eager import step_row
from explaining import resnet_rows
from files import megabytes
from measuring import (
    HERE,
    OURS,
    RECORD,
    ROUNDS,
    STOCK,
    TFREPLAY,
    WITH_STOCK_LOG,
    Row,
    interleaved,
    seconds,
    start_taking_turns,
    take_turn,
)
from sessions import (
    LARGE,
    Load,
    added_costs,
    command_for,
    memcpy_microseconds,
    replay_microseconds,
    workload,
)

SCALAR = Load("scalar call", 1, 10_000)
MEDIUM = Load("200 kB call with no pause", 50_000, 2_000)
SETS, BURSTS = 7, 20
SNAPSHOT_FLOATS = 250_000_000


def recording_with(*flags: str) -> list[str]:
    return [TFREPLAY, "record", *flags, "--force", "-o", f"{flags[0].strip('-')}.tfreplay", "--"]


def scalar_rows() -> Iterator[Row]:
    """The programs take turns within a second: the machine's moods are larger than the cost."""
    added = []
    leaving_out = recording_with("--sample", "1e-6"), recording_with("--signal", "USR1")
    for _ in range(SETS):
        programs = [
            start_taking_turns(command_for("bursts", SCALAR, *prefix))
            for prefix in ([], RECORD, WITH_STOCK_LOG, *leaving_out)
        ]
        times = np.array([[take_turn(one) for one in programs] for _ in range(BURSTS + 1)])[1:]
        for program in programs:
            program.communicate()
        if any(program.returncode != 0 for program in programs):
            raise RuntimeError("a measured command failed")
        added.append(np.median(times[:, 1:] - times[:, :1], axis=0) * 1e9)
    ours, stock, unsampled, paused = np.median(added, axis=0)
    yield Row(f"Time added to a {SCALAR.name}; stock logger", ours, stock, "ns", 0.2)
    yield Row("Time added to a call that `--sample` leaves out; the limit", unsampled, 200, "ns", 1)
    yield Row("Time added to a call while `--signal` is paused; the limit", paused, 200, "ns", 1)


def medium_row() -> Row:
    (ours, stock), _ = added_costs(MEDIUM)
    return Row(f"Time added to a {MEDIUM.name}; stock logger", ours, stock, "µs", 0.3)


@contextlib.contextmanager
def busy_disk() -> Iterator[None]:
    """Another program writes to the disk as fast as it can."""
    is_done = threading.Event()

    def write() -> None:
        while not is_done.is_set():
            seconds(["dd", "if=/dev/zero", "of=busy", "bs=4M", "count=64", "oflag=direct"])

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(write)
        try:
            yield
        finally:
            is_done.set()
        writing.result()


def busy_row() -> Row:
    load = replace(LARGE, pause=0.04, calls=60)
    rounds = []
    for _ in range(ROUNDS):
        OURS.unlink(missing_ok=True)
        STOCK.unlink(missing_ok=True)
        with busy_disk():
            plain, ours, stock = (
                workload("callable", load, *prefix) for prefix in ([], RECORD, WITH_STOCK_LOG)
            )
        rounds.append((ours - plain, stock - plain))
    what = "Time added to a 19 MB call while the disk is busy, in the worst round; stock logger"
    return Row(what, *max(rounds, key=lambda added: added[0] / added[1]), "µs", 0.1)


def large_replay_row() -> Row:
    load = replace(LARGE, pause=0)
    workload("run", load, *RECORD)
    ours, loop = interleaved(lambda: replay_microseconds(load, []), lambda: workload("files", load))
    what = "Replaying and checking a 19 MB call; Python loop that reads each feed from a file"
    return Row(what, ours, loop, "µs", 1)


def last_call_row() -> Row:
    replays = []
    for name, calls in (("large", 25_000), ("small", 250)):
        megabytes(RECORD, OURS, "floats", calls)
        OURS.rename(name)
        # Two calls make the Session, and one closes it.
        replays.append(
            [TFREPLAY, "replay", name, "--tf", sys.executable, "--calls", f"{calls + 2}"]
        )
    large, small = interleaved(*(partial(seconds, replay) for replay in replays))
    Path("large").unlink()
    return Row("`replay --calls` on the last call of 5 GB; of 50 MB", large, small, "s", 3)


def snapshot_rows() -> Iterator[Row]:
    command = [sys.executable, str(HERE / "snapshot_workload.py"), str(SNAPSHOT_FLOATS)]
    for buffer in ("64MB", "2GB"):
        record = recording_with("--buffer", buffer, "--strict", "--variables-every", "2")
        times = subprocess.check_output([*record, *command], stderr=subprocess.DEVNULL).split()
        steps = [float(time) * 1e3 for time in times]
        pause = median(steps[1::2]) - median(steps[2::2])
        what = f"The pause for a snapshot of 1 GB, with `--buffer {buffer}`; memcpy"
        yield Row(what, pause, memcpy_microseconds(SNAPSHOT_FLOATS) / 1e3, "ms", 1.5)
    Path("buffer.tfreplay").unlink()


def rows() -> Iterator[Row]:
    yield from scalar_rows()
    yield medium_row()
    yield busy_row()
    yield step_row("Keras training", "fit", 1.02)
    yield large_replay_row()
    yield last_call_row()
    yield from snapshot_rows()
    yield from resnet_rows()
