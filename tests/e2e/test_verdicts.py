"""What replay says when results differ, or cannot be checked."""

import pytest
from harness import NEWEST, PROGRAMS, environment, matrix

OLD, NEW = "conda-1.14", "conda-2.19"


def worst_of(report):
    worst = report["first_failure"]["differences"][0]["worst"]
    return worst["recorded"], worst["replayed"]


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("case", "verdict", "on_old", "on_new"),
    [
        ("cholesky", "error-changed", "error", "nan"),
        ("max_of_nan", "diverged", "2.0", "nan"),
        pytest.param(
            "integer_mean", "diverged", "-1073741824", "1073741824", marks=pytest.mark.sample
        ),
    ],
)
def test_real_differences_between_versions(work, case, verdict, on_old, on_new):
    assert work.record("real_differences.py", case, tf=OLD, output="old").stdout.strip() == on_old
    assert work.record("real_differences.py", case, tf=NEW, output="new").stdout.strip() == on_new
    work.replay("identical", source="old", tf=OLD)
    work.replay("identical", source="new", tf=NEW)
    work.replay(verdict, source="old", tf=NEW)
    work.replay(verdict, source="new", tf=OLD)


@pytest.mark.parametrize("tf", matrix(NEWEST, NEW))
@pytest.mark.parametrize(
    ("case", "culprit", "values"),
    [
        ("log_softmax", "arithmetic_optimization", ("-200", "-inf")),
        ("cancellation", "constant_folding", ("1", "0")),
    ],
)
def test_real_differences_that_grappler_makes(work, tf, case, culprit, values):
    work.copy_recording("real_differences.py", case, tf=tf)
    report = work.replay("diverged", "--set", "grappler=off", tf=tf)
    assert worst_of(report) == values
    assert report["first_failure"]["tensor"] == "result:0"
    assert report["setup_differences"] == [
        {"name": "grappler", "recorded": "default", "replayed": "off"}
    ]
    work.replay("diverged", "--set", f"grappler.{culprit}=off", tf=tf)
    work.replay("identical", "--set", "grappler.loop_optimization=off", tf=tf)


def test_recorded_settings_are_kept_until_they_are_set(work):
    work.copy_recording("real_differences.py", "cancellation", "grappler=off")
    work.replay("identical")
    assert worst_of(work.replay("diverged", "--set", "grappler=on")) == ("0", "1")


@pytest.mark.matrix
def test_the_real_difference_that_onednn_makes(work):
    recorded = work.record(
        "real_differences.py", "conv_on_nan", tf=NEW, env={"TF_ENABLE_ONEDNN_OPTS": 1}
    )
    assert recorded.stdout == "0.0\n"
    work.replay("identical", tf=NEW)
    for setting in ("onednn=off", "grappler=off"):
        assert worst_of(work.replay("diverged", "--set", setting, tf=NEW)) == ("0", "nan")


def test_onednn_agrees_with_what_the_program_itself_gets(work):
    program = ("real_differences.py", "conv_on_nan")
    seen = set()
    for setting in "01":
        options = {"fresh": True, "env": {"TF_ENABLE_ONEDNN_OPTS": setting}}
        seen.add(work.run(*program, **options).stdout)
        work.record(*program, output=setting, **options)
    for setting, flipped in (("0", "onednn=on"), ("1", "onednn=off")):
        work.replay("identical", source=setting)
        work.replay("identical" if len(seen) == 1 else "diverged", "--set", flipped, source=setting)


def test_tolerances(work):
    work.copy_recording("real_differences.py", "cancellation")
    off = ("--set", "grappler=off")
    difference = work.replay("diverged", *off, "--atol", "0.99", "--rtol", "0")["first_failure"][
        "differences"
    ][0]
    assert (difference["worst"]["absolute_error"], difference["worst"]["relative_error"]) == (1, 1)
    for flags in (
        ("--atol", "1"),
        ("--rtol", "1"),
        ("--atol", "result:1"),
        ("--rtol", "result:0:1"),
    ):
        work.replay("close", *off, *flags)
    work.replay("diverged", *off, "--atol", "1", "--atol", "result:0.5")
    assert "did you mean result:0?" in work.refused("replay", "run.tfreplay", "--atol", "resolt:1")


def test_amplified_rounding_is_drift(work):
    work.copy_recording("training.py", "small")
    report = work.replay("drifted", "--set", "grappler=off")
    assert len(report["findings"]) == 1
    work.replay(
        "close", "--set", "grappler=off", "--calls", f"1-{report['first_failure']['call'] - 1}"
    )


def test_a_root_cause_is_reported_once(work):
    work.copy_recording("training.py", "large")
    report = work.replay("diverged", "--set", "grappler=off")
    (finding,) = report["findings"]
    assert finding["affected_calls"] == report["calls"]["diverged"] == 101
    assert work.calls()[finding["call"] - 1]["fetches"] == ["step:0"]
    assert work.replay("diverged", "--set", "grappler=off", "--fail-fast")["calls"]["diverged"] == 1
    assert (
        work.replay("diverged", "--set", "grappler=off", "--calls", "50-51")["calls"]["total"] == 2
    )
    assert work.replay("identical", "--calls", "50-51")["tensors"]["compared"] == 2


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("unseeded", "noise/RandomUniform (RandomUniform), a random op with no seed"),
        ("lucky", "a random op with no seed"),
        ("branch", "a random op with no seed"),
        ("captured", "a random op with no seed"),
        ("shuffled", "a random op with no seed"),
        ("python", "callback (PyFunc) calls the program's Python code"),
        ("clock", "now (Timestamp), which reads the clock"),
        ("left_blocked", "never finished in the program"),
    ],
)
def test_what_cannot_be_repeated_is_unverifiable_and_hides_nothing(work, case, reason):
    source = "run.tfreplay"
    if case in ("captured", "shuffled", "python", "clock"):  # A recording has these values.
        work.stock_log("doubts.py", case)
        source = "stock.log"
    else:
        work.record("doubts.py", case, flags=["--no-seed"])
    (finding,) = work.replay("unverifiable", source=source)["findings"]
    assert reason in finding["message"]
    report = work.replay("diverged", "--set", "grappler=off", source=source)
    assert report["first_failure"]["tensor"] == "cancelled:0"


@pytest.mark.parametrize("case", ["unseeded", "captured", "python", "clock"])
def test_recorded_values_hide_nothing(work, case):
    work.record("doubts.py", case)
    work.replay("identical")
    assert (
        work.replay("diverged", "--set", "grappler=off")["first_failure"]["tensor"] == "cancelled:0"
    )


@pytest.mark.parametrize("case", ["overwritten", "seeded"])
def test_randomness_that_does_not_matter(work, case):
    work.record("doubts.py", case, flags=["--no-seed"])
    work.replay("identical")


@pytest.mark.parametrize("kind", ["resource", "reference"])
def test_a_variable_without_a_value_hides_no_other(work, kind):
    work.record("failed_initializer.py", kind, 1)
    assert work.replay("identical")["variables"]["compared"] >= 5
    report = work.replay("diverged", "--set", "grappler=off")
    assert report["first_failure"]["tensor"].startswith("weight_3")


def test_too_many_variables_without_a_value_are_a_gap(work):
    work.record("failed_initializer.py", "resource", 100, flags=["--strict"], status=3)
    report = work.replay("unverifiable", "--set", "grappler=off")
    assert "variables without a value" in report["first_failure"]["message"]


def test_variables_are_compared_before_a_reset(work):
    work.record("lost_variables.py", "reset", flags=["--strict"])
    assert work.replay("identical")["variables"]["uncompared"] == 0
    report = work.replay("diverged", "--set", "grappler=off")
    assert report["first_failure"]["tensor"].startswith("weight")


def test_a_finalized_sessions_variables_are_compared(work):
    program = (
        "from v1 import tf\n"
        "x = tf.placeholder(tf.float32, [], name='x')\n"
        "tf.multiply(x, 2, name='doubled')\n"
        "tf.group(tf.Variable(0.0, name='weight').assign_add((x + 1e8) + (-1e8)), name='update')\n"
        "tf.global_variables_initializer()\n"
        "tf.io.write_graph(tf.get_default_graph(), '.', 'graph.pb', as_text=False)"
    )
    work.run("-c", program, env={"PYTHONPATH": PROGRAMS})
    work.compile_against(NEWEST, ["g++", "-std=c++17", "-DNDEBUG"], "finalized.cc")
    work.tfreplay("record", "--strict", "--", "./program")
    assert work.replay("identical")["variables"]["uncompared"] == 0
    report = work.replay("diverged", "--set", "grappler=off")
    assert report["first_failure"]["tensor"].startswith("weight")


def test_variables_that_cannot_be_read_are_a_gap(work):
    work.record("lost_variables.py", "clash", flags=["--strict"], status=3)
    report = work.replay("unverifiable", "--set", "grappler=off")
    assert "could not be read at its end (InvalidArgument)" in report["first_failure"]["message"]
    flags = ["--strict", "--variables-every", 0]
    work.record("lost_variables.py", "clash", flags=flags, output="blind.tfreplay")
    assert work.replay("unverifiable", source="blind.tfreplay")["variables"]["uncompared"] == 1


@pytest.mark.parametrize(("is_filled", "verdict"), [(False, "unverifiable"), (True, "diverged")])
def test_only_an_op_that_varies_by_itself_excuses_a_difference(work, is_filled, verdict):
    program = (
        "from v1 import tf\n"
        "x = tf.placeholder(tf.float32, [])\n"
        f"room = tf.raw_ops.Empty(shape=[0], dtype=tf.float32, init={is_filled})\n"
        "tf.Session().run(tf.concat([[(x + 1e8) + (-1e8)], room], 0), {x: 1})"
    )
    work.record("-c", program, env={"PYTHONPATH": PROGRAMS})
    work.replay("identical")
    message = work.replay(verdict, "--set", "grappler=off")["first_failure"]["message"]
    assert ("varies from run to run" in message) != is_filled


def test_a_race_is_no_false_alarm(work):
    work.record("doubts.py", "race")
    (finding,) = work.replay("unverifiable")["findings"]
    assert finding["code"] == "race"
    assert "race" in finding["message"]


def test_the_same_calls_in_turn_are_no_race(work):
    work.record("doubts.py", "no_race")
    assert work.replay("identical")["findings"] == []


def test_nothing_to_compare_is_no_pass(work, session_calls):
    assert (
        "nothing to compare"
        in work.replay("unverifiable", "--calls", "1-2", source=session_calls)["first_failure"][
            "message"
        ]
    )


def test_a_loop_that_shows_only_its_closing_error_is_no_pass(work):
    program = (
        "from v1 import tf\n"
        "step = tf.data.make_one_shot_iterator(tf.data.Dataset.range(3)).get_next().op\n"
        "session = tf.Session()\n"
        "while True: session.run(step)"
    )
    work.record("-c", program, env={"PYTHONPATH": PROGRAMS}, status=1)
    assert work.json("inspect", "run.tfreplay")["calls"]["failed"] == 1
    compared = work.json("diff", "run.tfreplay", "run.tfreplay", status=3)
    for report in (work.replay("unverifiable"), compared):
        assert report["first_failure"]["code"] == "nothing-to-compare"


def test_the_numbers_in_summaries_have_a_tolerance(work):
    work.record("rounding_in_summaries.py")
    work.replay("close", "--set", "grappler=off")
    work.record("rounding_in_summaries.py", "large", output="large")
    report = work.replay("diverged", "--set", "grappler=off", source="large")
    assert report["first_failure"]["differences"][0]["worst"]["label"].startswith(
        ("loss", "spread")
    )


def test_a_variable_that_was_set_too_late_is_recorded_as_it_took_effect(work):
    program = (
        "import os, runpy, tensorflow\n"
        "os.environ['TF_ENABLE_ONEDNN_OPTS'] = '0'\n"
        "runpy.run_module('real_differences')"
    )
    variables = {"PYTHONPATH": PROGRAMS, "TF_ENABLE_ONEDNN_OPTS": 1}
    work.record("-c", program, "conv_on_nan", fresh=True, env=variables)
    work.replay("identical")


@pytest.mark.matrix
def test_eager_code_on_tensorflow_1_is_a_gap(work):
    assert "eager" in work.record("mixed_eager.py", tf=OLD, flags=["--strict"], status=3).stderr
    work.replay("unverifiable", tf=OLD)


@pytest.mark.matrix
def test_every_incompatibility_is_listed_first(work):
    work.record("new_ops.py")
    report = work.replay("incompatible", tf=OLD)
    assert [text.split(" (")[0] for text in report["incompatibilities"]] == [
        "TensorFlow 1.14.0 has no op Erfinv",
        "TensorFlow 1.14.0 has no op Xlog1py",
    ]
    assert len(report["findings"]) == 1
    assert report["tensors"]["compared"] == 2
    last_run = max(call["call"] for call in work.calls() if call["kind"] == "Run")
    work.replay("incompatible", "--calls", last_run, tf=OLD)
    warnings = work.tfreplay(
        "replay", "run.tfreplay", "--tf", environment(OLD), "--fail-fast", status=1
    ).stderr
    assert "Erfinv" in warnings
    assert "Xlog1py" in warnings


def test_xla_and_thread_settings_reach_tensorflow(work):
    work.copy_recording("training.py", "small")
    report = work.json(
        "replay",
        "run.tfreplay",
        "--set",
        "threads=1",
        "--set",
        "inter_threads=1",
        "--set",
        "xla=off",
    )
    assert {"threads", "inter_threads", "xla"} <= {
        entry["name"] for entry in report["setup_differences"]
    }
    unknown_flag = work.replay("crashed", "--set", "env.TF_XLA_FLAGS=--no_such_flag")
    assert "no_such_flag" in unknown_flag["first_failure"]["message"]


def test_a_recorded_cancellation_does_not_hide_its_cause(work):
    work.record("cancelled_dequeue.py")
    assert [call["status"] for call in work.calls()].count("OutOfRange") == 5
    assert work.replay("identical")["substituted"]
