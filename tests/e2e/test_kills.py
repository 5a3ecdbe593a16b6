"""Kills at random moments. $TFREPLAY_KILLS says how many, over all tests here."""

import contextlib
import json
import math
import os
import random
import signal
import time
from pathlib import Path

import pytest
from harness import environment, wait_until

pytestmark = pytest.mark.matrix

TF = "lib-2.8"  # It starts in a fraction of a second.
CALLS = 1000
EACH = math.ceil(int(os.environ.get("TFREPLAY_KILLS", 120)) / 12)


@pytest.fixture
def program(work):
    work.compile_against(TF, ["gcc"], "counting.c")
    return ["./program", CALLS]


def processes(work):
    """The names, by id, of all that descend from this test's commands."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            # The sweeper has the folder in its arguments, and all others in their environment.
            marks = (folder / "environ").read_bytes() + (folder / "cmdline").read_bytes()
            if bytes(work.scratch) in marks:
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def kill_named(work, name):
    for pid in [pid for pid, its_name in processes(work).items() if its_name == name]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def interrupt(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGINT)


def at_random_moments(work, command, strike, undisturbed=0):
    """Yields each ended command and its output, and then insists that nothing is left behind."""
    start = time.monotonic()
    work.tfreplay(*command, status=undisturbed)
    whole = time.monotonic() - start
    chance = random.Random(1)
    statuses = set()
    for _ in range(EACH):
        # An earlier recording would stay if the program died before its first call.
        if command[0] == "record":
            (work / "run.tfreplay").unlink(missing_ok=True)
        with work.start(*command) as process:
            time.sleep(whole * chance.random() ** 0.5)  # The calls come late.
            strike(process)
            output, _ = process.communicate(timeout=60)
        statuses.add(process.returncode)
        yield process.returncode, output
        wait_until(lambda: not processes(work) and not list(work.scratch.iterdir()))
        assert not list(work.folder.glob(".*")) + list(Path("/dev/shm").glob("*tfreplay*"))
    assert statuses != {undisturbed}, "no kill came in time"


def test_a_killed_program_loses_no_finished_call(work, program):
    command = ["record", "--force", "-o", "run.tfreplay", "--", *program]
    for status, output in at_random_moments(work, command, lambda _: kill_named(work, "program")):
        assert status in (0, 128 + signal.SIGKILL)
        finished = [
            call for call in work.calls() if (call["kind"], call["status"]) == ("Run", "OK")
        ]
        assert len(output) <= len(finished) <= len(output) + 1


def test_a_killed_collector_leaves_a_readable_file_and_the_program_runs_on(work, program):
    def strike(recorder):
        wait_until(lambda: recorder.poll() is not None or "program" in processes(work).values())
        recorder.kill()

    recording = work / "run.tfreplay"
    for _, output in at_random_moments(
        work, ["record", "-o", recording, "--force", "--", *program], strike
    ):
        assert len(output) == CALLS
        if recording.exists() and recording.stat().st_size > 0:
            summary = work.json("inspect", recording)
            assert not any("damaged" in loss for loss in summary["losses"])
            assert summary["complete"] <= (summary["calls"]["by_kind"].get("Run") == CALLS)
        recording.unlink(missing_ok=True)


def test_ctrl_c_ends_the_program_and_leaves_a_finished_file(work, program):
    def strike(recorder):
        wait_until(lambda: recorder.poll() is not None or "program" in processes(work).values())
        interrupt(recorder)

    command = ["record", "--force", "-o", "run.tfreplay", "--", *program]
    for _, output in at_random_moments(work, command, strike):
        summary = work.json("inspect", "run.tfreplay")
        assert summary["program"] is not None
        assert summary["calls"]["by_kind"].get("Run", 0) >= len(output)


@pytest.mark.parametrize("victim", ["worker", "replay", "ctrl-c"])
def test_a_killed_replay_never_passes_unchecked_and_leaves_nothing(work, program, victim):
    strike = {
        "worker": lambda _: kill_named(work, "tfreplay-worker"),
        "replay": lambda process: process.kill(),
        "ctrl-c": interrupt,
    }[victim]
    work.tfreplay("record", "--", *program)
    command = ["replay", "run.tfreplay", "--tf", environment(TF), "--json"]
    for status, output in at_random_moments(
        work, [*command, "--html", "a.html", "--force"], strike
    ):
        assert status in ((0, 1, 2) if victim == "worker" else (0, -signal.SIGKILL, -signal.SIGINT))
        if status == 0:
            assert json.loads(output)["tensors"]["identical"] == CALLS
        if status == 1:
            assert json.loads(output)["verdict"] == "crashed"


NEGATION = """
node { name: 'x' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } }
       attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 2 } } } }
node { name: 'y' op: 'Neg' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }
"""


def take_traced_ops(work):
    events = json.loads((work / "out").read_text())["traceEvents"]
    (work / "out").unlink()
    return sum(event["ph"] == "X" for event in events)


def timed_calls(report):
    return report["unmeasured_calls"], [one["calls"] for one in report["signatures"]]


# Each command's words, and what must be as in an undisturbed run whenever it exits 0.
COMMANDS = {
    "compare": (["run.tfreplay", "--json"], lambda _, text: json.loads(text)["tensors"]),
    "watch": (["run.tfreplay", "--json"], lambda _, text: json.loads(text)["tensors"]),
    "bench": (
        ["run.tfreplay", "--calls", "1-100", "--seconds", 0.3, "--json"],
        lambda _, text: timed_calls(json.loads(text)),
    ),
    "trace": (["run.tfreplay", "-o", "out", "--force"], lambda work, _: take_traced_ops(work)),
    "run": (["model.pbtxt", "--fetch", "y"], lambda _, text: "-2" in text),
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_that_loses_its_worker_is_whole_or_fails(work, program, name):
    work.tfreplay("record", "--", *program)
    (work / "model.pbtxt").write_text(NEGATION)
    words, result_of = COMMANDS[name]
    command = [name, *words, "--tf", environment(TF)]
    expected = result_of(work, work.tfreplay(*command).stdout)
    assert expected
    for status, output in at_random_moments(
        work, command, lambda _: kill_named(work, "tfreplay-worker")
    ):
        assert status in (0, 1, 2, 3)
        if status == 0:
            assert result_of(work, output) == expected


def test_an_explain_that_loses_its_worker_never_overlooks_a_nan(work):
    (work / "model.pbtxt").write_text(NEGATION.replace("Neg", "Log").replace(": 2", ": -2"))
    command = ["explain", "model.pbtxt", "--fetch", "y", "--nan", "--tf", environment(TF)]
    for status, _ in at_random_moments(
        work, command, lambda _: kill_named(work, "tfreplay-worker"), undisturbed=1
    ):
        assert status in (1, 2, 3)
