"""The benchmark's rows for Keras and eager code."""

import json
import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from measuring import (
    HERE,
    OURS,
    RECORD,
    TFREPLAY,
    Row,
    peak_megabytes,
    start_replay,
    start_taking_turns,
    take_turn,
)

PAIRS, EPOCHS, STEPS_PER_EPOCH = 8, 8, 20
OPS_PER_TURN = 10_000
BATCH_MEGABYTES = 64 * 32 * 32 * 3 * 4 / 1e6


def start(mode: str, steps: int, *prefix: str, filters: int = 16) -> subprocess.Popen[bytes]:
    workload = str(HERE / "eager_workload.py")
    command = [*prefix, sys.executable, workload, mode, str(steps), str(filters)]
    return start_taking_turns(command)


def epoch(program: subprocess.Popen[bytes]) -> float:
    """Milliseconds per step."""
    return take_turn(program) * 1e3


def narrowest_network(mode: str) -> int:
    """The fewest filters with which a step takes this machine 20 ms, where the target starts."""
    filters = 8
    while True:
        program = start(mode, EPOCHS * STEPS_PER_EPOCH, filters=filters)
        step = median(epoch(program) for _ in range(EPOCHS))
        program.wait()
        if step >= 20:
            return filters
        filters += 8


def recorded_and_plain(mode: str, steps_per_turn: int, filters: int) -> tuple[float, float]:
    """Two programs take turns epoch by epoch, since the machine's speed changes within seconds."""
    plain: list[float] = []
    recorded: list[float] = []
    for index in range(PAIRS):
        steps = (EPOCHS + 1) * steps_per_turn
        pair = [
            (start(mode, steps, filters=filters), plain),
            (start(mode, steps, *RECORD, filters=filters), recorded),
        ]
        if index % 2:
            pair.reverse()
        for program, _times in pair:
            epoch(program)  # The first one traces the step, or makes its kernels.
        for _ in range(EPOCHS):
            for program, times in pair:
                times.append(epoch(program))
        if any(program.wait() != 0 for program, _times in pair):
            raise RuntimeError("a measured command failed")
    added = median(ours - theirs for ours, theirs in zip(recorded, plain, strict=True))
    return median(plain) + added, median(plain)


def step_row(what: str, mode: str, target: float) -> Row:
    times = recorded_and_plain(mode, STEPS_PER_EPOCH, narrowest_network(mode))
    return Row(f"A recorded {what} step; not recorded", *times, "ms", target)


def tape_file_row() -> Row:
    """For the recording that the row before it has left."""
    summary = json.loads(subprocess.check_output([TFREPLAY, "inspect", OURS, "--json"]))
    batches = (EPOCHS + 1) * STEPS_PER_EPOCH * BATCH_MEGABYTES
    needed = batches + summary["variables"]["bytes"] / 1e6
    return Row("Its file; its batches and snapshots", OURS.stat().st_size / 1e6, needed, "MB", 1.2)


def scalar_row() -> Row:
    recorded, plain = recorded_and_plain("scalars", OPS_PER_TURN, 0)
    return Row("A recorded scalar eager op; not recorded", recorded * 1e3, plain * 1e3, "µs", 1.1)


def file_megabytes(steps: int) -> float:
    if start("predict", steps, *RECORD).wait() != 0:
        raise RuntimeError("a measured command failed")
    return OURS.stat().st_size / 1e6


def memory(mode: str, steps: int) -> dict[str, float]:
    program = start(mode, steps, *RECORD)
    assert program.stdin is not None
    program.stdin.close()  # It then waits for no turn.
    recording = peak_megabytes(program)
    replay = peak_megabytes(start_replay())
    return {
        "the program": recording["python"],
        "`record`": recording["tfreplay"],
        "`replay`": replay["tfreplay"],
        "its worker": replay["tfreplay-worker"],
    }


def memory_rows(what: str, short: dict[str, float], long: dict[str, float]) -> Iterator[Row]:
    for name in long:
        yield Row(f"Memory of {name} after {what}", long[name], short[name], "MB", 1.05)


def rows() -> Iterator[Row]:
    yield step_row("`GradientTape`", "tape", 1.15)
    yield tape_file_row()
    yield scalar_row()
    yield Row(
        "File of ten passes over the same weights and batches; of one",
        file_megabytes(200),
        file_megabytes(20),
        "MB",
        1.05,
    )
    yield from memory_rows(
        "100,000 function and op calls; after 10,000", memory("tiny", 5000), memory("tiny", 50_000)
    )
    yield from memory_rows(
        "a million eager ops; after 100,000",
        memory("scalars", 100_000),
        memory("scalars", 1_000_000),
    )
