"""The benchmark's rows for the sample of a dataset function's invocations."""

import sys
from collections.abc import Iterator
from statistics import median

from measuring import HERE, OURS, RECORD, Row, start_taking_turns, take_turn

EPOCHS = 10
IMAGE_MEGABYTES = 2_000 * 32 * 32 * 3 * 4 / 1e6


def epoch_row(mode: str, work: str, target: float) -> Row:
    command = [sys.executable, str(HERE / "dataset_workload.py"), mode]
    programs = [start_taking_turns([*RECORD, *command]), start_taking_turns(command)]
    turns = [[take_turn(program) * 1e3 for program in programs] for _ in range(EPOCHS)]
    for program in programs:
        program.communicate()
        if program.returncode != 0:
            raise RuntimeError("a measured command failed")
    recorded, plain = (median(times) for times in zip(*turns, strict=True))
    return Row(f"A recorded epoch of {work}; not recorded", recorded, plain, "ms", target)


def rows() -> Iterator[Row]:
    yield epoch_row("scalars", "a map over scalars", 1.1)
    yield epoch_row("images", "augmented images", 1.1)
    megabytes = OURS.stat().st_size / 1e6
    yield Row("Its file; the images", megabytes, EPOCHS * IMAGE_MEGABYTES, "MB", 1.05)
