"""The scored suite's recordings, and the changes and faults that it tries on them."""

import json
import os
import subprocess
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from measuring import HERE, TFREPLAY

NEWEST, OLDER = "wheel-newest", "conda-2.19"
MODES = "inference", "training"
COMMANDS = "replay", "compare"
STEPS = 5
LATER_STEP = 3

# The recordings are made with oneDNN off and one thread.
SETTINGS = {
    "none": [],
    "version": [],
    "onednn": ["--set", "onednn=on"],
    "threads": ["--set", "threads=4"],
    "xla": ["--set", "xla=on", "--accept", "idle-setting"],
}
FIXED_TOLERANCES = {
    "float32": ["--rtol", "1e-4", "--atol", "1e-5"],
    "float16": ["--rtol", "1e-3", "--atol", "1e-3"],
    "bfloat16": ["--rtol", "1e-2", "--atol", "1e-2"],
}


@dataclass(frozen=True)
class Fault:
    name: str
    switch: str  # See rounding_switches.py.
    size: float = 1


FAULTS = (
    Fault("lost_update", "UPDATE", -1),
    Fault("doubled_update", "UPDATE"),
    Fault("norm_epsilon", "NORM_EPSILON", 0.2),
    Fault("adam_epsilon", "ADAM_EPSILON", 99),
    Fault("swapped_axis", "AXES"),
    Fault("wrong_row", "ROW"),
    Fault("half_matmul", "MATMUL"),
)


@cache
def python(environment: str) -> str:
    folder = subprocess.check_output([HERE.parent / "tools/environment", environment], text=True)
    return f"{folder.strip()}/bin/python"


def fault_library(folder: Path) -> Path:
    """Serves every version, as it is linked to empty libraries that only bear TensorFlow's names.

    The real ones would tie it to one build's symbol versions.
    """
    library = folder / "fault_op.so"
    if not library.exists():
        link = [os.environ.get("CC", "cc"), "-shared", "-fPIC", "-Wl,--no-as-needed"]
        empty = [folder / f"libtensorflow_{part}.so.2" for part in ("cc", "framework")]
        for path in empty:
            source = ["-x", "c", os.devnull]
            subprocess.run([*link, *source, f"-Wl,-soname,{path.name}", "-o", path], check=True)
        subprocess.run([*link, HERE / "fault_op.c", *empty, "-o", library], check=True)
    return library


@dataclass(frozen=True)
class Workload:
    module: str
    model: str
    mode: str
    environment: str
    steps: int = STEPS


@dataclass(frozen=True)
class Recording:
    workload: Workload
    path: Path
    precision: str
    suits_xla: bool
    switches: list[str]


def record(workload: Workload, folder: Path) -> Recording:
    """Reuses the recording in the folder, if there is one."""
    arguments = [workload.model, workload.mode, str(workload.steps)]
    path = folder / f"{'-'.join(arguments)}-{workload.environment}.tfreplay"
    traits = path.with_suffix(".json")
    if not traits.exists():
        program = [str(HERE / "rounding_workload.py"), str(fault_library(folder)), workload.module]
        recorder = [TFREPLAY, "record", "--force", "-o", str(path), "--"]
        result = subprocess.run(
            [*recorder, python(workload.environment), *program, *arguments],
            env={**os.environ, "TF_ENABLE_ONEDNN_OPTS": "0"},
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            sys.exit(f"{path.stem} could not be recorded:\n{result.stderr}")
        traits.write_text(result.stdout)
    return Recording(workload, path, **json.loads(traits.read_text()))


@dataclass(frozen=True)
class Case:
    recording: Recording
    change: str
    fault: Fault | None = None
    only_step: int | None = None

    def __str__(self) -> str:
        workload = self.recording.workload
        words = [workload.model, workload.mode, f"change={self.change}"]
        words += [f"fault={self.fault.name}"] if self.fault else []
        words += [] if self.only_step is None else [f"step={self.only_step}"]
        return " ".join(words)

    def command_line(self, command: str, rules: str) -> list[str]:
        """`rules` is "default" or "fixed"."""
        path, recorded_on = self.recording.path, self.recording.workload.environment
        other = OLDER if recorded_on == NEWEST else NEWEST
        line = [TFREPLAY, command, str(path), "--load-library", str(fault_library(path.parent))]
        line += ["--tf", python(other if self.change == "version" else recorded_on)]
        line += ["--base-tf", python(recorded_on)] if command == "compare" else []
        line += SETTINGS[self.change]
        switches = [f"FAULT_{self.fault.switch}={self.fault.size:g}"] if self.fault else []
        switches += [] if self.only_step is None else [f"FAULT_STEP={self.only_step}"]
        if command == "replay" and self.change == "version":
            # The referee then has the fault too, as it would if the other TensorFlow had it.
            line = ["env", *switches, *line]
        else:
            line += [word for switch in switches for word in ("--set", f"env.{switch}")]
        return line + (FIXED_TOLERANCES[self.recording.precision] if rules == "fixed" else [])


def cases(recording: Recording, is_exhaustive: bool) -> Iterator[Case]:
    """Each sound change, and each fault that the model has a switch for.

    Unless it is exhaustive, a fault is tried once: the faults take turns at being planted alone or
    on top of each change, and at every step or at a later one.
    """
    changes = [change for change in SETTINGS if change != "xla" or recording.suits_xla]
    yield from (Case(recording, change) for change in changes if change != "none" or is_exhaustive)
    faults = [fault for fault in FAULTS if fault.switch in recording.switches]
    first_turn = zlib.crc32(f"{recording.workload.model} {recording.workload.mode}".encode())
    for turn, fault in enumerate(faults, first_turn):
        if is_exhaustive:
            for change in changes:
                yield from (Case(recording, change, fault, step) for step in (None, LATER_STEP))
        else:
            step = LATER_STEP if turn % 3 == 0 else None
            yield Case(recording, changes[turn % len(changes)], fault, step)
