"""Work that was not checked keeps every command from passing, and every report shows it."""

import shutil
import signal
import xml.etree.ElementTree as ET

import pytest
from harness import RECORDING, ROOT, made_once, recorded_once

NO_GRAPPLER = ("--set", "grappler=off")
ACCEPT_STATE = ("--accept", "uncompared-state")
RELEASED = ROOT / "tests/fixtures/1"


def ledger(report):
    """Each kind of unchecked work, and whether it was accepted."""
    entries = report["coverage"]["unchecked"]
    assert all(entry["count"] > 0 and entry["remedy"] for entry in entries)
    return {entry["kind"]: entry["accepted"] for entry in entries}


def finished(write="add"):
    return recorded_once("late_fault.py", write, "finish") / RECORDING


def killed(write="add"):
    def record(work):
        told = work.record("late_fault.py", write, "kill", flags=["--strict"], status=3).stderr
        assert "uncompared-state" in told

    return made_once(("killed training", write), record) / RECORDING


def steps_of(work, source):
    runs = [call for call in work.calls(source) if call["kind"] == "Execute"]
    return [call["call"] for call in runs if "step" in call["targets"][0]]


@pytest.mark.parametrize("write", ["add", "assign"])
def test_updates_after_the_last_snapshot_are_no_pass(work, write):
    report = work.replay("unverifiable", *NO_GRAPPLER, source=killed(write))
    assert ledger(report) == {"uncompared-state": False}
    assert "weights" in report["first_failure"]["message"]
    assert report["variables"]["uncompared"] == 1

    assert ledger(work.replay("identical", source=finished(write))) == {}
    work.replay("diverged", *NO_GRAPPLER, source=finished(write))


def test_compare_reads_the_variables_that_no_snapshot_holds(work):
    assert ledger(work.json("compare", killed())) == {}
    assert work.json("compare", killed(), *NO_GRAPPLER, status=1)["verdict"] == "diverged"
    assert ledger(work.json("explain", killed(), "--nan")) == {}


def test_a_range_that_ends_between_snapshots_is_no_pass(work):
    steps = steps_of(work, finished())
    between = ("--calls", f"{steps[19]}-{steps[29]}")
    report = work.replay("unverifiable", *NO_GRAPPLER, *between, source=finished())
    assert ledger(report) == {"uncompared-state": False}
    assert "--calls" in report["coverage"]["unchecked"][0]["remedy"]
    assert ledger(work.json("diff", finished(), finished(), *between, status=3)) == ledger(report)
    work.replay("identical", "--calls", f"{steps[4]}-{steps[15]}", source=finished())


def test_a_recorded_range_does_not_hide_its_last_updates(work):
    steps = steps_of(work, finished())
    work.record("late_fault.py", "add", "finish", flags=["--calls", f"{steps[19]}-{steps[29]}"])
    work.json("replay", RECORDING, *NO_GRAPPLER, status=(1, 3))


def test_diff_needs_the_last_updates_too(work):
    assert ledger(work.json("diff", finished(), finished())) == {}
    assert ledger(work.json("diff", killed(), killed(), status=3)) == {"uncompared-state": False}
    accepted = work.json("diff", killed(), killed(), *ACCEPT_STATE)
    assert ledger(accepted) == {"uncompared-state": True}


def test_diff_compares_tables(work):
    program = (
        "import sys, tensorflow as tf\n"
        "table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, 0.0)\n"
        "table.insert(tf.range(9, dtype=tf.int64), tf.fill([9], float(sys.argv[1])))"
    )
    for value in "12":
        work.record("-c", program, value, output=value, flags=["--strict"])
    assert ledger(work.json("diff", "1", "1")) == {}
    assert work.json("diff", "1", "2", status=1)["verdict"] == "diverged"


def test_accepting_passes_one_kind_and_hides_no_failure(work):
    report = work.replay("identical", *ACCEPT_STATE, source=killed())
    assert ledger(report) == {"uncompared-state": True}
    work.replay("unverifiable", "--accept", "gap", "--accept", "race", source=killed())
    work.replay("diverged", *NO_GRAPPLER, *ACCEPT_STATE, source=finished())

    flags = ["--strict", *ACCEPT_STATE]
    work.record("late_fault.py", "add", "kill", flags=flags, status=128 + signal.SIGKILL)


@pytest.mark.parametrize("word", ["uncompared", "result-differs"])
def test_only_unchecked_work_can_be_accepted(work, word):
    assert "uncompared-state" in work.refused("replay", killed(), "--accept", word)


@pytest.mark.parametrize("kind", ["function", "session", "eager", "python", "data"])
def test_a_program_that_failed_before_any_result_is_no_pass(work, kind):
    told = work.record("early_failure.py", kind, flags=["--strict"], status=3).stderr
    assert "program-failed" in told
    report = work.replay("unverifiable")
    assert ledger(report)["program-failed"] is False
    work.replay("identical", *(f"--accept={kind}" for kind in ledger(report)))

    work.record("early_failure.py", kind, "late", flags=["--strict"], output="late", status=1)
    assert ledger(work.replay("identical", source="late")) == {}


def test_every_command_refuses_a_program_that_failed(work):
    work.record("early_failure.py", "function", status=1)
    for words in (["compare"], ["explain"], ["explain", "--nan"], ["diff", RECORDING]):
        kinds = ledger(work.json(*words, RECORDING, status=3))
        assert kinds["program-failed"] is False
        accepted = work.json(*words, RECORDING, *(f"--accept={kind}" for kind in kinds))
        assert ledger(accepted) == dict.fromkeys(kinds, True)


def test_settings_for_graphs_are_idle_on_eager_ops(work):
    work.record("-c", "import tensorflow as tf; print(tf.Variable(2.0) * 3)")
    for setting in ("grappler=off", "grappler.remapping=off", "xla=on"):
        report = work.replay("unverifiable", "--set", setting)
        assert ledger(report) == {"idle-setting": False}
        assert setting in report["first_failure"]["message"]
    for command, flag in (("compare", "--set"), ("compare", "--base-set"), ("explain", "--set")):
        report = work.json(command, RECORDING, flag, "grappler=off", status=3)
        assert ledger(report) == {"idle-setting": False}
    sound = ("onednn=off", "xla=off", "threads=1", "inter_threads=1", "gpus=0", "env.UNREAD=1")
    assert ledger(work.replay("identical", *(f"--set={setting}" for setting in sound))) == {}


@pytest.mark.parametrize(
    "run",
    [
        "tf.function(tf.square)(2.0)",
        "tf.compat.v1.disable_eager_execution(); tf.compat.v1.Session().run(tf.square(2.0))",
    ],
)
def test_a_pass_is_idle_where_the_program_turned_grappler_off(work, run):
    off = "tf.config.optimizer.set_experimental_options({'disable_meta_optimizer': True})"
    work.record("-c", f"import tensorflow as tf; {off}; {run}")
    remapping = ("--set", "grappler.remapping=on")
    assert ledger(work.replay("unverifiable", *remapping)) == {"idle-setting": False}
    work.replay("identical", *remapping, "--set", "grappler=on")


def test_grappler_reaches_a_datasets_function(work):
    work.record("-c", "import tensorflow as tf; list(tf.data.Dataset.range(3).map(tf.square))")
    assert ledger(work.replay("identical", *NO_GRAPPLER)) == {}


def test_calls_behind_damage_are_counted_as_not_run(work):
    work.record("large_feeds.py", 6, 1_000_000)
    damaged = bytearray((work / RECORDING).read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (work / "damaged").write_bytes(damaged)
    report = work.replay("unverifiable", "--accept", "damage", source="damaged")
    assert ledger(report)["call-not-run"] is False
    assert ledger(work.replay("identical")) == {}


def test_xla_is_idle_unless_a_cluster_runs_in_the_chosen_calls(work):
    work.record("xla_clusters.py")
    clustered, *_, last = (call["call"] for call in work.calls() if call["kind"] == "Execute")
    assert ledger(work.replay("identical", "--set=xla=on", f"--calls={clustered}")) == {}
    idle = ("--set=xla=on", f"--calls={clustered + 1}-{last}")
    report = work.replay("unverifiable", *idle)
    assert ledger(report) == {"idle-setting": False}
    assert "no XLA cluster ran" in report["first_failure"]["message"]
    report = work.json("compare", RECORDING, "--base-set=xla=on", idle[1], status=3)
    assert ledger(report) == {"idle-setting": False}


def test_a_pass_for_gpus_is_idle_without_one(work, session_calls):
    flags = ("--set=gpus=0", "--set=grappler.auto_mixed_precision=on")
    report = work.replay("unverifiable", *flags, source=session_calls)
    assert ledger(report) == {"idle-setting": False}


def test_a_pass_of_grappler_is_idle_without_grappler(work, session_calls):
    flags = (*NO_GRAPPLER, "--set", "grappler.remapping=on")
    assert "idle-setting" in ledger(work.replay("unverifiable", *flags, source=session_calls))
    work.replay("identical", *flags[2:], source=session_calls)


@pytest.mark.parametrize(("name", "passes"), [("eager", True), ("random", False)])
def test_a_released_recording_passes_only_with_a_function_or_a_graph(work, name, passes):
    source = RELEASED / f"{name}.tfreplay"
    for words in (["replay"], ["diff", source]):
        report = work.json(*words, source, status=0 if passes else 3)
        assert ledger(report) == {"unrecorded-eager-ops": passes}


@pytest.mark.parametrize(("change", "compared"), [("none", 0), ("scale", 2)])
def test_a_function_that_only_restores_needs_no_snapshot(work, change, compared):
    work.record("session_restore.py", change)
    # One snapshot follows the update, and one comes before the session closes.
    assert work.replay("identical")["variables"]["compared"] == compared


def test_a_folder_keeps_each_caveat_in_every_rendering(work):
    (work / "all").mkdir()
    shutil.copy(killed(), work / "all/killed.tfreplay")
    shutil.copy(RELEASED / "eager.tfreplay", work / "all")
    report = work.json("replay", "all", status=3)
    assert ledger(report) == {"unrecorded-eager-ops": True, "uncompared-state": False}

    text = work.tfreplay("replay", "all", *ACCEPT_STATE, "--junit", "out.xml").stdout
    cases = [case.find("system-out").text for case in ET.parse(work / "out.xml").iter("testcase")]
    for case, kind in zip(cases, ledger(report), strict=True):
        assert f"not checked, but accepted: {kind}" in text
        assert f"not checked, but accepted: {kind}" in case
    assert "all/killed.tfreplay (not checked: uncompared-state)" in text
