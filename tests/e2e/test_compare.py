"""`compare` holds two live setups against each other, and `diff` two recordings."""

import numpy as np
import pytest
from harness import NEWEST, PROGRAMS, SHARED, environment, matrix, needs_shared

GRAPPLER = ["--base-set", "grappler=off"]
STATUSES = {"identical": 0, "close": 0, "drifted": 3, "unverifiable": 3}


def judged(work, verdict, *arguments):
    report = work.json(*arguments, status=STATUSES.get(verdict, 1))
    assert report["verdict"] == verdict, report["findings"]
    return report


def compare(work, verdict, *flags, source="run.tfreplay"):
    return judged(work, verdict, "compare", source, *flags)


def diff(work, verdict, *flags):
    return judged(work, verdict, "diff", "a.tfreplay", "b.tfreplay", *flags)


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14", "wheel-2.4"))
def test_amplified_rounding_is_not_blamed(work, tf):
    work.copy_recording("training.py", "small", tf=tf)
    report = compare(work, "close", "--tf", environment(tf), *GRAPPLER)
    assert report["variables"]["compared"] == 101
    assert report["calls"]["total"] == len(work.calls())


def test_a_fault_is_blamed_on_its_own_call_in_eager_code(work):
    work.copy_recording("eager_differences.py", "drift", flags=["--variables-every", "0"])
    assert compare(work, "close", *GRAPPLER)["variables"]["compared"] > 50
    compare(work, "diverged", *GRAPPLER, "--rtol", 0, "--atol", 0)


def test_a_real_difference_is_checked_against_itself(work):
    work.copy_recording("training.py", "large")
    report = compare(work, "diverged", *GRAPPLER)
    assert report["agrees_with_itself"] == {"setup": True, "base": True}
    assert report["setup_differences"] == [
        {"name": "grappler", "recorded": "off", "replayed": "default"}
    ]
    assert [one["tensor"] for one in report["first_failure"]["differences"]] == ["step:0", "state"]
    text = work.tfreplay("compare", "run.tfreplay", *GRAPPLER, status=1).stdout
    assert "and 0 on the base" in text


def test_the_drift_curve_and_its_control(work):
    work.record("training.py", "small", 0.6, 0.7, 0.8, 0.9)  # Rounding may undo a single ULP.
    report = compare(work, "drifted", "--set", "grappler=off", "--free-running")
    for curve in (report["drift"], report["control"]):
        errors = [point["error"] for point in curve]
        assert max(errors[:4]) < 1e-4
        assert max(errors) > 0.1


@pytest.mark.parametrize(
    "program",
    ["keras_fit", "session_py_func", "session_iterators", "tables", "errors"],
)
def test_equal_setups_are_a_test_of_repeatability(work, program):
    work.copy_recording(f"behaviours/{program}.py")
    report = compare(work, "identical")
    assert report["repeatability_test"]
    assert report["tensors"]["identical"] == work.replay("identical")["tensors"]["compared"]


def test_a_call_that_fails_on_both_sides_is_no_pass(work):
    (work / "model.pbtxt").write_text(
        'node { name: "v" op: "VariableV2" attr { key: "dtype" value { type: DT_FLOAT } }'
        ' attr { key: "shape" value { shape {} } } }'
    )
    report = compare(work, "unverifiable", "--fetch", "v", source="model.pbtxt")
    assert "on both setups it failed" in report["first_failure"]["message"]


@pytest.mark.matrix
def test_another_version_needs_its_base_named(work):
    work.record("real_differences.py", "cholesky", tf="conda-1.14")
    for command in ("compare", "explain"):
        assert "--base-tf" in work.refused(command, "run.tfreplay")
    compare(work, "error-changed", "--base-tf", environment("conda-1.14"))


@pytest.mark.matrix
@pytest.mark.parametrize(
    "pair", [pytest.param(one, marks=needs_shared) for one in ("1.14", "onednn")]
)
def test_a_thousand_steps_of_training(work, pair):
    tf = "conda-1.14" if pair == "1.14" else NEWEST
    variables = {"STEPS": 1000, "SEED": 1, "TF_ENABLE_ONEDNN_OPTS": 0}
    program = [SHARED / "programs/cnn_training.py", "checkpoints"]
    flags = ["--set", "onednn=on", "--base-tf", environment(tf)]

    work.record(*program, tf=tf, env=variables, fresh=True)
    replayed = work.json("replay", "run.tfreplay", "--set", "onednn=on", status=(0, 3))
    assert replayed["verdict"] in ("close", "drifted")
    compare(work, "close", *flags)

    work.record(
        "spoiled_step.py", 700, *program, tf=tf, env=variables, fresh=True, flags=["--force"]
    )
    steps = [call["call"] for call in work.calls() if len(call["feeds"]) == 3]
    assert compare(work, "diverged", *flags, "--fail-fast")["first_failure"]["call"] == steps[699]


def test_diff_of_equal_runs(work):
    for name in "ab":
        work.record("training.py", "small", output=f"{name}.tfreplay")
    report = diff(work, "identical")
    assert report["calls"]["total"] == len(work.calls("a.tfreplay"))
    assert report["tensors"]["identical"] == 101
    assert (
        report["graph_differences"]
        == report["feed_differences"]
        == report["setup_differences"]
        == []
    )


def test_diff_of_graphs(work):
    work.copy_recording("training.py", "small", output="a.tfreplay")
    work.copy_recording("training.py", "large", output="b.tfreplay")
    report = diff(work, "identical")
    assert {(one["first"], one["second"]) for one in report["graph_differences"]} == {
        ("float32[] 8", "float32[] 100000000"),
        ("float32[] -8", "float32[] -100000000"),
    }


def test_diff_of_settings_and_results(work):
    work.copy_recording("real_differences.py", "cancellation", output="a.tfreplay")
    work.copy_recording("real_differences.py", "cancellation", "grappler=off", output="b.tfreplay")
    report = diff(work, "diverged")
    assert report["setup_differences"] == [
        {"name": "grappler", "recorded": "default", "replayed": "off"}
    ]
    assert report["first_failure"]["differences"][0]["largest_ulps"] == np.float32(1).view(np.int32)
    diff(work, "close", "--atol", "result:1")


def test_diff_of_feeds_in_ulps(work):
    work.copy_files_of("consequences.py", "saved_with_lines")
    x = np.float32([[1, 2]])
    for name, feed in (("a", x), ("b", np.nextafter(x, np.float32(3)))):
        np.save(work / "x.npy", feed)
        work.tfreplay("run", "model", "--input", "x=x.npy", "-o", f"{name}.tfreplay")
    (feed,) = work.json("diff", "a.tfreplay", "b.tfreplay")["feed_differences"]
    assert feed["largest_ulps"] == 1
    assert "tfreplay run" in work.refused("diff", "a.tfreplay", "model")


def test_diff_with_calls_missing_is_no_pass(work):
    work.copy_recording("training.py", "small", output="a.tfreplay")
    work.tfreplay(
        "convert", "a.tfreplay", "--to", "tfreplay", "--calls", "1-50", "-o", "b.tfreplay"
    )
    assert diff(work, "unverifiable")["calls"]["only_in_first"] > 50


def test_diff_with_one_more_update_is_no_pass(work):
    program = """
import sys, tensorflow as tf
count = tf.Variable(0.0)
print(float(count))
for _ in range(int(sys.argv[1])):
    count.assign_add(1.0, read_value=False)
"""
    for name, updates in (("a", 1), ("b", 2)):
        work.record("-c", program, updates, output=f"{name}.tfreplay")
    assert "only the second" in diff(work, "unverifiable")["findings"][-1]["message"]


def test_diff_pairs_variables_that_were_read_at_different_calls(work):
    program = """
import sys, tensorflow.compat.v1 as tf
tf.disable_eager_execution()
step, name, idle_calls = float(sys.argv[1]), sys.argv[2], int(sys.argv[3])
count = tf.Variable(0.0, name=name)
update, idle = count.assign_add(step).op, tf.no_op()
with tf.Session() as session:
    session.run(count.initializer)
    print(session.run(count))
    for op in [update] * 3 + [idle] * idle_calls:
        session.run(op)
"""

    def record(name, *arguments):
        flags = ["--force", "--variables-every", 100]
        work.record("-c", program, *arguments, output=f"{name}.tfreplay", flags=flags)

    record("a", 1, "count", 0)
    record("b", 2, "count", 1)
    worst = diff(work, "diverged")["first_failure"]["differences"][0]["worst"]
    assert (worst["recorded"], worst["replayed"]) == ("3", "6")
    record("b", 1, "renamed", 0)
    assert diff(work, "unverifiable")["variables"] == {
        "compared": 0,
        "identical": 0,
        "uncompared": 1,
    }


EAGER_UPDATES = """
import sys, tensorflow as tf
count, other = tf.Variable(0.0, name="count"), tf.Variable(0.0, name="other")
@tf.function
def update(step):
    count.assign_add(step)
print(float(count))
for step in [1.0] * int(sys.argv[1]) + [float(sys.argv[2])]:
    update(tf.constant(step))
other.assign(1.0)
"""


def test_diff_holds_no_variable_against_a_later_value_and_misses_no_last_update(work):
    def record(name, *arguments, flags=()):
        output = f"{name}.tfreplay"
        work.record("-c", EAGER_UPDATES, *arguments, output=output, flags=["--force", *flags])

    record("a", 40, 1, flags=["--variables-every", 1])
    record("b", 50, 1)
    diff(work, "unverifiable")
    record("b", 40, 2)
    assert diff(work, "diverged")["first_failure"]["tensor"] == "count"


def test_a_program_that_died_after_its_last_call_is_not_like_a_healthy_one(work):
    program = [work.preloaded(), PROGRAMS / "training.py"]
    for name, ending in (("a", "true"), ("b", "kill -KILL $$")):
        command = ["sh", "-c", f'"$0" "$1" small; {ending}', *program]
        work.tfreplay("record", "-o", f"{name}.tfreplay", "--", *command, status=(0, 137))
    assert "second with signal 9" in diff(work, "unverifiable")["first_failure"]["message"]
    assert "signal 9" in work.replay("identical", source="b.tfreplay")["notes"][0]


def test_diff_does_not_blame_chance(work):
    for name in "ab":
        work.record("behaviours/session_random.py", output=f"{name}.tfreplay")
    assert "set a seed" in diff(work, "unverifiable")["first_failure"]["remedy"]


@pytest.mark.matrix
def test_diff_of_two_versions_of_one_program(work):
    work.record("real_differences.py", "integer_mean", tf="conda-1.14", output="a.tfreplay")
    work.record("real_differences.py", "integer_mean", output="b.tfreplay")
    worst = diff(work, "diverged")["first_failure"]["differences"][0]["worst"]
    assert (worst["recorded"], worst["replayed"]) == (str(-(2**30)), str(2**30))
