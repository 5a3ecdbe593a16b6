"""Scores how well the exit status tells rounding from faults, beside fixed tolerances.

Each miss goes to standard error, with its command.
"""

import argparse
import bisect
import itertools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measuring import Row, interleaved
from rounding_cases import (
    COMMANDS,
    FAULTS,
    MODES,
    NEWEST,
    OLDER,
    SETTINGS,
    Case,
    Fault,
    Recording,
    Workload,
    cases,
    fault_library,
    record,
)

# Each module is scored on its own. Its models are listed with the TensorFlow that records them.
MODULES = {
    "rounding_models": {
        "mlp": NEWEST,
        "cnn": NEWEST,
        "transformer": OLDER,
        "lstm": OLDER,
        "embeddings": NEWEST,
        "mixed_float16": NEWEST,
        "sampler": NEWEST,
        "tape": NEWEST,
        "session": OLDER,
    },
    "rounding_held_out": {
        "mobile_net": NEWEST,
        "gru_tagger": OLDER,
        "bfloat16_decoder": NEWEST,
        "experts": OLDER,
        "deep_fm": NEWEST,
    },
}
RULES = "default", "fixed"
SWEPT_MODELS = "mlp", "mixed_float16"
SWEPT_SWITCHES = {"training": "UPDATE", "inference": "OUTPUT"}
SWEPT_SIZES = [digit * 10.0**power for power in range(-7, 1) for digit in (1, 3)][:-1]
FAULT_NAMES = ["none", *(fault.name for fault in FAULTS)]
# Any other verdict says that the case itself is broken, and must not count as a fault caught.
STATUSES = {"identical": 0, "close": 0, "diverged": 1, "unverifiable": 3, "drifted": 3}


@dataclass(frozen=True)
class Trial:
    case: Case
    command: str
    rules: str

    def line(self) -> list[str]:
        return self.case.command_line(self.command, self.rules)

    def verdict(self) -> str:
        result = subprocess.run([*self.line(), "--json"], capture_output=True, text=True)
        verdict: str = json.loads(result.stdout)["verdict"] if result.stdout else result.stderr
        return verdict if STATUSES.get(verdict) == result.returncode else f"broken ({verdict})"

    def outcome(self) -> str:
        """Judges the verdict, and reports a miss."""
        verdict = self.verdict()
        right_or_wrong = (
            {0: "false pass", 1: "right", 3: "undecided"}
            if self.case.fault
            else {0: "right", 1: "false alarm", 3: "false alarm"}
        )
        outcome = right_or_wrong[STATUSES[verdict]] if verdict in STATUSES else "broken"
        if outcome != "right":
            paste = "" if self.rules == "fixed" else f"  {shlex.join(self.line())}\n"
            sys.stderr.write(
                f"{outcome}, {self.rules} rules: {self.command} {self.case}: {verdict}\n{paste}"
            )
        return outcome

    def seconds(self) -> float:
        start = time.perf_counter()
        verdict = self.verdict()
        assert verdict in STATUSES, verdict
        return time.perf_counter() - start


def recorded(options: argparse.Namespace, module: str, models: Sequence[str]) -> list[Recording]:
    workloads = [
        Workload(module, model, mode, options.record_on or MODULES[module][model])
        for model, mode in itertools.product(models, options.mode)
        if model in options.model
    ]
    with ThreadPoolExecutor(options.jobs) as pool:
        return list(pool.map(partial(record, folder=options.keep), workloads))


def tally(chosen: list[Case], command: str, rules: str, jobs: int) -> Counter[str]:
    with ThreadPoolExecutor(jobs) as pool:
        return Counter(pool.map(Trial.outcome, (Trial(case, command, rules) for case in chosen)))


def score_rows(options: argparse.Namespace, module: str) -> Iterator[Row]:
    chosen = [
        case
        for recording in recorded(options, module, list(MODULES[module]))
        for case in cases(recording, options.exhaustive)
        if case.change in options.change
        and (case.fault.name if case.fault else "none") in options.fault
    ]
    faulty = sum(case.fault is not None for case in chosen)
    measures = (
        ("false alarm", f"false alarms in {len(chosen) - faulty} sound changes", 0),
        ("false pass", f"false passes in {faulty} faults", 0),
        ("undecided", "faults that exit 3", None),
    )
    for command in options.command if chosen else ():
        tallies = {rules: tally(chosen, command, rules, options.jobs) for rules in options.rules}
        if len(tallies) < len(RULES):
            sys.stderr.write(f"`{command}` on `{module}`: {tallies}\n")
            continue
        ours, peer = (tallies[rules] for rules in RULES)
        broken = [("broken", "cases that could not run", 0)] if "broken" in ours + peer else []
        for outcome, what, target in (*measures, *broken):
            label = f"`{command}` on `{module}`: {what}; fixed tolerances"
            yield Row(label, ours[outcome], peer[outcome], "", target)


def smallest_caught(recording: Recording, command: str, rules: str) -> float:
    """In parts per million. Takes it that a larger fault is caught if a smaller one is."""

    def is_caught(size: float) -> bool:
        fault = Fault("scaled", SWEPT_SWITCHES[recording.workload.mode], size)
        verdict = Trial(Case(recording, "none", fault), command, rules).verdict()
        return STATUSES[verdict] != 0

    index = bisect.bisect_left(SWEPT_SIZES, True, key=is_caught)
    return 1e6 * SWEPT_SIZES[index] if index < len(SWEPT_SIZES) else float("inf")


def sweep_rows(options: argparse.Namespace) -> Iterator[Row]:
    recordings = recorded(options, "rounding_models", SWEPT_MODELS)
    for recording, command in itertools.product(recordings, options.command):
        with ThreadPoolExecutor(options.jobs) as pool:
            ours, peer = pool.map(partial(smallest_caught, recording, command), RULES)
        scaled = SWEPT_SWITCHES[recording.workload.mode].lower()
        what = f"Smallest error in a {recording.precision} model's {scaled} that fails `{command}`"
        yield Row(f"{what}; fixed tolerances", ours, peer, "ppm", None)


def timing_rows(options: argparse.Namespace) -> Iterator[Row]:
    for command, what, model, mode, target in (
        ("compare", "A sound `compare` of 1,000 training steps", "cnn", "training", 2),
        ("replay", "A replay of 1,000 calls that pass the first test", "mlp", "inference", 1.1),
    ):
        if command in options.command:
            workload = Workload("rounding_models", model, mode, NEWEST, steps=1000)
            case = Case(record(workload, options.keep), "onednn")
            ours, peer = interleaved(*(Trial(case, command, rules).seconds for rules in RULES))
            yield Row(f"{what}; fixed tolerances", ours, peer, "s", target)


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, choices in {
        "--part": ["score", "sweep", "timing"],
        "--module": list(MODULES),
        "--model": [model for models in MODULES.values() for model in models],
        "--mode": MODES,
        "--change": list(SETTINGS),
        "--fault": FAULT_NAMES,
        "--command": COMMANDS,
        "--rules": RULES,
    }.items():
        parser.add_argument(flag, nargs="+", choices=choices, default=choices)
    parser.add_argument("--exhaustive", action="store_true", help="every fault on every change")
    parser.add_argument("--record-on", choices=[NEWEST, OLDER], help="for all of the models")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse recordings")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser.parse_args(arguments)


def rows(arguments: Sequence[str] = ()) -> Iterator[Row]:
    options = parse(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        options.keep = (options.keep or Path(scratch)).resolve()
        options.keep.mkdir(parents=True, exist_ok=True)
        fault_library(options.keep)  # Before any threads race to build it.
        if "score" in options.part:
            for module in options.module:
                yield from score_rows(options, module)
        if "sweep" in options.part:
            yield from sweep_rows(options)
        if "timing" in options.part:
            yield from timing_rows(options)


if __name__ == "__main__":
    for row in rows(sys.argv[1:]):
        print(row, flush=True)
