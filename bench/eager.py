"""The benchmark's rows for Keras and eager code."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from measuring import (
    HERE,
    OURS,
    RECORD,
    Row,
    peak_megabytes,
    start_replay,
    start_taking_turns,
    take_turn,
)

PAIRS, EPOCHS, STEPS_PER_EPOCH = 8, 8, 20


def start(mode: str, steps: int, *prefix: str, filters: int = 16) -> subprocess.Popen[bytes]:
    workload = str(HERE / "eager_workload.py")
    command = [*prefix, sys.executable, workload, mode, str(steps), str(filters)]
    return start_taking_turns(command)


def epoch(program: subprocess.Popen[bytes]) -> float:
    """Milliseconds per step."""
    return take_turn(program) * 1e3


def narrowest_network() -> int:
    """The fewest filters with which a step takes this machine 20 ms, where the target starts."""
    filters = 16
    while True:
        program = start("fit", EPOCHS * STEPS_PER_EPOCH, filters=filters)
        step = median(epoch(program) for _ in range(EPOCHS))
        program.wait()
        if step >= 20:
            return filters
        filters += 8


def step_row() -> Row:
    """Two programs take turns epoch by epoch, since the machine's speed changes within seconds."""
    plain: list[float] = []
    recorded: list[float] = []
    filters = narrowest_network()
    for index in range(PAIRS):
        steps = (EPOCHS + 1) * STEPS_PER_EPOCH
        pair = [
            (start("fit", steps, filters=filters), plain),
            (start("fit", steps, *RECORD, filters=filters), recorded),
        ]
        if index % 2:
            pair.reverse()
        for program, _times in pair:
            epoch(program)  # The first one traces the step.
        for _ in range(EPOCHS):
            for program, times in pair:
                times.append(epoch(program))
        if any(program.wait() != 0 for program, _times in pair):
            raise RuntimeError("a measured command failed")
    added = median(ours - theirs for ours, theirs in zip(recorded, plain, strict=True))
    step = median(plain)
    return Row("A recorded Keras training step; not recorded", step + added, step, "ms", 1.02)


def file_megabytes(steps: int) -> float:
    if start("predict", steps, *RECORD).wait() != 0:
        raise RuntimeError("a measured command failed")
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
    yield step_row()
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
