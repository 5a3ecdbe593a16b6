"""Eager code is recorded as dataflow, and every command works across a stretch of it."""

import signal

import numpy as np
import pytest
from harness import RECORDING, made_once, marks_for

STEPS = 24
BATCH_BYTES = 16 * 32 * 32 * 3 * 4


def library():
    return made_once("planted.so", lambda work: work.op_library("planted_op.c", "p.so")) / "p.so"


def planted(planted_id, fault):
    settings = [f"env.PLANTED_ID={planted_id}", f"env.PLANTED_FAULT={fault}"]
    return ["--load-library", library(), "--set", settings[0], "--set", settings[1]]


def record_source(work, source, *flags, **options):
    return work.record("-c", "import tensorflow as tf\n" + source, flags=flags, **options)


def training_steps(work, source=RECORDING):
    return [call["call"] for call in work.calls(source) if "AssignSubVariableOp" in call["targets"]]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=marks_for("")) for n in range(1, 4))])
def test_one_changed_op_never_passes_wherever_it_is(work, seed):
    places = work.record("planted_anywhere.py", library(), seed, flags=["--strict"]).stdout
    sound = work.replay("identical", *planted(99, 0.5))
    assert sound["coverage"]["unchecked"] == []
    verdicts = {
        place: work.json("replay", RECORDING, *planted(number, 0.5), status=(0, 1, 3))["verdict"]
        for place, number in map(str.split, places.splitlines())
    }
    assert len(verdicts) == 16
    assert verdicts == dict.fromkeys(verdicts, "diverged")


@pytest.mark.parametrize("source", ["numpy", "dataset", "tensor"])
def test_a_step_is_one_call_and_stores_only_its_batch(work, source):
    work.copy_recording("eager_training.py", source, STEPS)
    assert len(training_steps(work)) == STEPS
    summary = work.json("inspect", RECORDING)
    assert (work / RECORDING).stat().st_size < 1.2 * (
        STEPS * BATCH_BYTES + summary["variables"]["bytes"]
    )
    # One large tensor is not sent again for every step that takes a batch from it.
    assert summary["bytes"]["fed"] < 4 * STEPS * BATCH_BYTES
    fed = {tuple(feed["shape"]) for call in work.calls() for feed in call["feeds"]}
    assert not fed & {(3, 3, 3, 32), (32, 512)}
    report = work.replay("identical")
    assert (report["coverage"]["unchecked"], report["variables"]["uncompared"]) == ([], 0)


def test_diff_pairs_stretches(work):
    source = (
        "rows, double = tf.reshape(tf.range(3e5), [6, -1]).numpy(), tf.function(lambda x: x * 2)\n"
        "rows = tf.constant(rows)\n"
        "for i in range(6): double(tf.reduce_max(rows[i]) + {})"
    )
    record_source(work, source.format("0"), output="a")
    record_source(work, source.format("1e3 * (i == 4)"), output="b")
    assert work.json("diff", "a", "a")["verdict"] == "identical"
    stretches = [call["call"] for call in work.calls("a") if call["kind"] == "EagerOps"]
    assert work.json("diff", "a", "b", status=1)["first_failure"]["call"] == stretches[4]


@pytest.mark.parametrize("source", ["numpy", "tensor"])
def test_a_cut_holds_its_steps(work, source):
    work.copy_recording("eager_training.py", source, STEPS)
    steps = training_steps(work)
    calls = f"{steps[18]}-{steps[20]}"
    work.tfreplay("convert", RECORDING, "--to", "tfreplay", "--calls", calls, "-o", "cut")
    assert training_steps(work, "cut") == steps[18:21]
    assert work.replay("identical", source="cut")["variables"]["compared"] > 0


def test_a_window_and_the_flight_recorder_hold_their_steps(work):
    work.copy_recording("eager_training.py", "numpy", STEPS)
    steps = training_steps(work)
    window = ["--calls", f"{steps[9]}-{steps[11]}"]
    work.record("eager_training.py", "numpy", STEPS, flags=window, output="window")
    assert training_steps(work, "window") == steps[9:12]
    work.replay("identical", source="window")

    work.record("eager_training.py", "numpy", STEPS, flags=["--last", 4], output="last")
    kept = training_steps(work, "last")
    assert 4 <= len(kept) < STEPS / 2
    assert kept == steps[-len(kept) :]
    work.replay("identical", source="last")


def test_explain_names_the_op_among_others_of_its_kind(work):
    source = (
        f"planted = tf.load_op_library('{library()}').planted\n"
        "x = tf.range(8.0) * tf.Variable(0.5)\n"
        "for number in range(4): x = tf.sin(planted(x, number))\n"
        "print(x)"
    )
    record_source(work, source)
    culprit = work.json("explain", RECORDING, *planted(2, 0.25), status=1)["culprit"]
    assert (culprit["node"], culprit["op"], culprit["confirmed"]) == ("Planted_2", "Planted", True)


def test_explain_traces_a_nan_to_its_op(work):
    work.copy_recording("eager_training.py", "tensor", STEPS, 17)
    report = work.json("explain", RECORDING, "--nan", status=1)
    assert (report["call"], report["culprit"]["op"]) == (training_steps(work)[17], "Log")
    assert report["coverage"]["unchecked"] == []


def test_watch_shows_a_tensor_that_the_recording_does_not_hold(work):
    record_source(work, "x = tf.range(3.0)\nprint(tf.exp(tf.exp(x) - 1) * 2)")
    work.tfreplay("watch", RECORDING, "--node", "Exp_1", "--to", f"file://{work / 'values'}")
    work.tfreplay("inspect", "values", "--outdir", "arrays")
    (saved,) = (work / "arrays").rglob("*.npy")
    np.testing.assert_allclose(np.load(saved), np.exp(np.exp(np.arange(3)) - 1), rtol=1e-6)


def test_bench_times_the_ops_of_a_step(work):
    work.copy_recording("eager_training.py", "numpy", STEPS)
    report = work.json("bench", RECORDING, "--rounds", 1)
    assert "Conv2DBackpropFilter" in str(report)


def test_an_op_that_fails_is_a_call_of_its_own(work):
    source = (
        "x = tf.sqrt(tf.range(4.0))\n"
        "try: tf.gather(x, 7)\n"
        "except tf.errors.InvalidArgumentError: print(x + 1)"
    )
    record_source(work, source, "--strict")
    failed = [call for call in work.calls() if call["status"] != "OK"]
    assert [(call["targets"], call["status"]) for call in failed] == [
        (["GatherV2"], "InvalidArgument")
    ]
    work.replay("identical")


def test_an_op_that_crashes_is_recorded_with_what_led_to_it(work):
    source = f"tf.load_op_library('{library()}').planted(tf.sqrt(tf.range(4.0)), 1)"
    crash = {"PLANTED_ID": 1, "PLANTED_FAULT": "crash"}
    record_source(work, source, fresh=True, env=crash, status=128 + signal.SIGABRT)
    assert (work.calls()[-1]["kind"], work.calls()[-1]["status"]) == ("EagerOps", "unfinished")
    work.replay("crashed", *planted(1, "crash"))


@pytest.mark.parametrize(("last", "verdict"), [("x", "unverifiable"), ("x.numpy()", "identical")])
def test_a_kill_loses_only_results_that_nothing_had_read(work, last, verdict):
    source = f"import os\nx = tf.sqrt(tf.range(4.0))\n{last}\nos.kill(os.getpid(), 9)"
    record_source(work, source, fresh=True, status=128 + signal.SIGKILL)
    work.replay(verdict)


def test_a_session_beside_eager_code(work):
    """The collector does not wait for the eager tensor that the program keeps."""
    source = (
        "kept = tf.sqrt(tf.range(9000.0)); total = float(tf.reduce_sum(kept))\n"
        "with tf.Graph().as_default(), tf.compat.v1.Session() as s: s.run(tf.constant(total) * 2)"
    )
    record_source(work, source, "--strict")
    assert [call["kind"] for call in work.calls() if call["fetches"]] == ["EagerOps", "Run"]
    work.replay("identical")
