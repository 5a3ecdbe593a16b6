"""Recordings of eager code: what a replay catches, and what the other commands make of them."""

import json

import numpy as np
import pytest
from harness import NEWEST, PROGRAMS, matrix

GRAPPLER_OFF = ("--set", "grappler=off")


def record_source(work, source, *flags, **options):
    return work.record("-c", "import tensorflow as tf\n" + source, flags=flags, **options)


def difference_in(work, case):
    work.record("eager_differences.py", case, fresh=case == "update_in_a_child")
    work.replay("identical")
    report = work.replay("diverged", *GRAPPLER_OFF)
    return report, report["first_failure"]["differences"][0]["worst"]


def test_a_difference_beside_dropout(work):
    report, worst = difference_in(work, "output")
    failure = report["first_failure"]
    assert float(worst["recorded"]) - float(worst["replayed"]) == 1
    assert failure["differences"][0]["elements_beyond_tolerance"] == 9


def test_a_wrong_last_update_behind_right_outputs(work):
    report, worst = difference_in(work, "update")
    failure = report["first_failure"]
    assert (failure["tensor"], worst["recorded"], worst["replayed"]) == ("weight", "1", "0")
    steps = [
        call["call"]
        for call in work.calls()
        if call["targets"][:1] and "step" in call["targets"][0] and call["kind"] == "Execute"
    ]
    assert failure["call"] == steps[-1]
    assert report["calls"]["diverged"] == 1
    work.replay("close", *GRAPPLER_OFF, "--atol", "weight:1")


@pytest.mark.parametrize(("every", "values"), [(1, 70), (0, 0)])
def test_how_often_variables_are_read(work, every, values):
    work.record("eager_differences.py", "update", flags=["--variables-every", every])
    variables = work.replay("identical" if every else "unverifiable")["variables"]
    assert (variables["compared"], variables["uncompared"]) == (values, 0 if every else 1)


def test_pythons_results_do_not_hide_what_it_was_given(work):
    report, worst = difference_in(work, "python_input")
    failure = report["first_failure"]
    assert failure["tensor"].startswith("input 0 of ")
    assert (worst["recorded"], worst["replayed"]) == ("1", "0")


@pytest.mark.parametrize("case", ["update_in_a_child", "table"])
def test_a_difference_that_no_output_of_its_call_shows(work, case):
    _, worst = difference_in(work, case)
    assert (worst["recorded"], worst["replayed"]) == ("1", "0")


def test_a_serialised_tensor_is_compared_by_its_numbers_as_written_and_as_read_back(work):
    report, _ = difference_in(work, "renamed_file")
    written, read = report["first_failure"]["differences"]
    assert written["tensor"].endswith("WriteFile")
    assert (read["worst"]["recorded"], read["worst"]["replayed"]) == ("1", "0")
    work.replay("close", *GRAPPLER_OFF, "--atol", 1)


def test_a_python_call_that_is_no_longer_made(work):
    work.record("eager_differences.py", "python_in_a_branch")
    work.replay("identical")
    assert "did not run" in work.replay("unverifiable", *GRAPPLER_OFF)["first_failure"]["message"]


def test_a_weight_that_a_random_dataset_reads_is_compared(work):
    report, _ = difference_in(work, "weight_in_a_dataset")
    failure = report["first_failure"]
    assert failure["tensor"] == "weight"


def test_reading_weights_is_not_training(work):
    difference_in(work, "beside_a_counter")


def test_amplified_rounding_is_drift(work):
    work.copy_recording("eager_differences.py", "drift", flags=["--variables-every", "0"])
    work.replay("drifted", *GRAPPLER_OFF, "--accept", "uncompared-state")


def test_all_ops_makes_each_op_a_call(work):
    source = "x = tf.constant(2.0)\nfor _ in range(7): x = tf.raw_ops.Sqrt(x=x)"
    record_source(work, source, "--strict")
    report = work.replay("identical")
    assert (report["stateless_ops"], report["tensors"]["compared"]) == (0, 1)

    record_source(work, source, "--strict", "--all-ops", output="all")
    roots = [call for call in work.calls("all") if call["targets"] == ["Sqrt"]]
    assert [call["kind"] for call in roots] == ["Execute"] * 7
    assert work.replay("identical", source="all")["tensors"]["compared"] >= 7


def test_the_program_stays_as_random_as_it_was(work):
    source = (
        "f = tf.function(lambda: tf.random.uniform([], dtype=tf.float64))\n"
        "print(float(f()), float(f()), float(tf.random.normal([])))"
    )
    numbers = [
        word for name in "ab" for word in record_source(work, source, output=name).stdout.split()
    ]
    assert len(set(numbers)) == 6
    record_source(work, source, "--no-seed")
    assert "a random op with no seed" in work.replay("unverifiable")["first_failure"]["message"]


def test_a_seeded_program_gets_its_own_numbers(work):
    program = PROGRAMS / "behaviours/random_reseeded.py"
    assert work.record(program).stdout == work.run(program).stdout
    assert work.replay("identical")["substituted"]["seeded"] == 0


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-2.19", "lib-2.15"))
def test_draws_and_python_results_reach_another_setup(work, tf):
    work.record("behaviours/py_function.py", tf=NEWEST)
    work.replay("identical", *GRAPPLER_OFF, "--set", "threads=1", tf=tf)


@pytest.mark.matrix
def test_keras_across_versions(work):
    # It trains with SGD. Adam can blow rounding up beyond tolerance within its first step.
    work.record("behaviours/keras_augmentation.py", tf="conda-2.19")
    report = work.json("replay", "run.tfreplay", status=(0, 3))
    assert report["verdict"] in ("identical", "close", "drifted")
    assert "2.4 or later" in work.replay("incompatible", tf="conda-1.14")["first_failure"]["remedy"]


def test_every_command_takes_them(work):
    work.record("behaviours/eager_variables.py", flags=["--all-ops"])
    last = [call for call in work.calls() if call["targets"] == ["ReadVariableOp"]][-1]["call"]
    assert (
        "ReadVariableOp(resource) -> float32[2]"
        in work.tfreplay("inspect", "run.tfreplay", "--list").stdout
    )
    work.tfreplay("inspect", "run.tfreplay", "--calls", last, "--outdir", "out")
    expected = np.float32([1, 2])
    for step in range(5):
        expected += np.sin(expected) * step
    np.testing.assert_allclose(np.load(work / "out/ReadVariableOp.npy"), expected, rtol=1e-4)

    work.tfreplay("convert", "run.tfreplay", "--to", "tfreplay", "-o", "copy")
    assert work.replay("identical", source="copy")["tensors"] == work.replay("identical")["tensors"]
    work.tfreplay("convert", "run.tfreplay", "--to", "jsonl", "-o", "lines")
    lines = [json.loads(line) for line in (work / "lines").read_text().splitlines()]
    np.testing.assert_allclose(lines[last - 1]["outputs"][0]["values"], expected, rtol=1e-4)
    assert "no Session calls" in work.refused(
        "convert", "run.tfreplay", "--to", "stock-log", "-o", "log"
    )


def test_a_batch_is_stored_once(work):
    source = (
        "rows = tf.data.Dataset.range(20).map(lambda _: tf.random.normal([25_000]))\n"
        "iterator, total = iter(rows), tf.function(tf.reduce_sum)\n"
        "for _ in range(20): total(iterator.get_next_as_optional().get_value())"
    )
    record_source(work, source)
    assert (work / "run.tfreplay").stat().st_size < 1.1 * 20 * 100_000
    assert work.replay("identical")["substituted"]["iterator"] == 20


def test_handles_are_released_in_the_replay_too(work):
    source = (  # Eight hundred variants of 4 MB would take 3 GB.
        "large = lambda: tf.fill([1000, 1000], tf.random.uniform([]))\n"
        "f = tf.function(lambda: tf.experimental.Optional.from_value(large()))\n"
        "for _ in range(800): f().has_value()"
    )
    record_source(work, source)
    assert work.peak_megabytes("replay", "run.tfreplay") < 1000


def test_a_forked_child_is_a_gap_and_is_not_harmed(work):
    source = (
        "import os\nv = tf.Variable(1.0)\n"
        "if os.fork() == 0:\n    print(float(v), flush=True)\n    os._exit(0)\n"
        "os.wait()\nfloat(v)"
    )
    result = record_source(work, source, fresh=True)
    assert result.stdout == "1.0\n"
    assert "forked" in work.replay("unverifiable")["first_failure"]["message"]


def test_a_custom_op_is_loaded_only_on_request(work):
    work.op_library("custom_op.c", "twice.so")
    source = "print(float(tf.function(tf.load_op_library('./twice.so').twice_f)(tf.ones([]) * 4)))"
    assert record_source(work, source).stdout == "8.0\n"
    assert str(work / "twice.so") in work.json("inspect", "run.tfreplay")["libraries"]

    remedy = work.replay("incompatible")["first_failure"]["remedy"]
    assert "--load-library" in remedy
    assert "twice.so" in remedy
    work.replay("identical", "--load-library", "twice.so")
    assert "--load-library" in work.refused(
        "replay", "run.tfreplay", "--load-library", "run.tfreplay"
    )
