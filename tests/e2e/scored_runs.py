"""Recordings of scored_model.py, each with what the program itself printed."""

import json

from harness import made_once

FAULT = {"PLANTED_ID": 1, "PLANTED_FAULT": 1.5}


def library():
    return made_once("planted.so", lambda work: work.op_library("planted_op.c", "p.so")) / "p.so"


def sound_flags():
    return ["--load-library", library()]


def fault_flags():
    return sound_flags() + [f"--set=env.{name}={value}" for name, value in FAULT.items()]


def scored_run(style, *, faulty=False):
    path = library()

    def make(work):
        done = work.record("scored_model.py", style, path, env=FAULT if faulty else {})
        (work / "printed").write_text(done.stdout)

    folder = made_once(("scored", style, faulty), make)
    return folder / "run.tfreplay", json.loads((folder / "printed").read_text())
