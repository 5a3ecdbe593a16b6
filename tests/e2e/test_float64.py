"""`precision=float64` runs the calls in float64, and changes nothing but their rounding."""

import numpy as np
import pytest
from harness import NEWEST, RECORDING, environment, matrix

IN_FLOAT64 = ("--set", "precision=float64")
AGAINST_FLOAT64 = ("--base-set", "precision=float64")


def changed_values(report):
    return [
        (float(difference["worst"]["recorded"]), float(difference["worst"]["replayed"]))
        for finding in report["findings"]
        for difference in finding["differences"]
    ]


def test_eager_ops_and_functions_keep_the_one_that_float32_loses(work):
    work.record("precisions.py", "eager")
    report = work.replay("diverged", *IN_FLOAT64)
    assert changed_values(report) == [(0, 1)] * 8


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14", "wheel-1.15", "wheel-2.4"))
def test_a_session_keeps_it_through_loops_callables_and_fed_tensors(work, tf):
    work.record("precisions.py", "session", tf=tf)
    report = work.replay("diverged", *IN_FLOAT64, tf=tf)
    assert changed_values(report) == [(0, 1)] * 5


def test_a_saved_model_keeps_it(work):
    work.record("precisions.py", "saved_model")
    assert changed_values(work.replay("diverged", *IN_FLOAT64)) == [(0, 1)]


@pytest.mark.matrix
def test_a_model_is_measured_in_float64(work):
    work.run("precisions.py", "saved_model")
    report = work.json("bench", "model", "--input", "x=x.npy", *AGAINST_FLOAT64)
    assert "differs beyond tolerance" in str(report)
    assert "idle-setting" not in str(report)


def test_ops_that_another_type_would_change_keep_their_own(work):
    work.record("precisions.py", "own_types")
    report = work.replay("identical", *IN_FLOAT64)
    assert [note for note in report["notes"] if note.endswith("does not show: LRN")]


@pytest.mark.parametrize(
    ("program", "tf"),
    [
        ("tape", NEWEST),
        ("batch_norms", NEWEST),
        ("keras_3", NEWEST),
        pytest.param("keras_2", NEWEST, marks=pytest.mark.matrix),
        pytest.param("batch_norms", "wheel-2.13", marks=pytest.mark.matrix),
    ],
)
def test_training_agrees_with_float64_but_for_rounding(work, program, tf):
    work.record("precisions.py", program, tf=tf)
    report = work.json("compare", RECORDING, "--tf", environment(tf), *AGAINST_FLOAT64)
    assert report["verdict"] == "close"
    assert not [note for note in report["notes"] if "could not widen" in note]


def test_explain_names_the_op_that_loses_the_digits(work):
    work.record("precisions.py", "long_mean")
    culprit = work.json("explain", RECORDING, *AGAINST_FLOAT64, status=1)["culprit"]
    assert (culprit["node"], culprit["op"], culprit["confirmed"]) == ("average", "Mean", True)
    worst = culprit["difference"]["worst"]
    assert np.float32(worst["recorded"]) == 2 * np.float32([100.3, 77.7, 51.9])[worst["index"][0]]
    assert culprit["float64_error"]["setup"] == pytest.approx(worst["absolute_error"], rel=1e-3)


def test_explain_names_the_op_that_loses_values_under_the_fixed_tolerance(work):
    work.record("precisions.py", "tiny_values")
    text = work.tfreplay("explain", RECORDING, *AGAINST_FLOAT64, status=1).stdout
    assert "diverges at unshifted (Sub, together with" in text
    assert "against float64, it is off by 4e-08, or 100%" in text


def test_a_program_without_floats_leaves_the_setting_idle(work):
    work.record("precisions.py", "integers")
    report = work.replay("unverifiable", *IN_FLOAT64)
    assert [finding["code"] for finding in report["findings"]] == ["idle-setting"]
    assert "write float64" in work.refused("replay", RECORDING, "--set", "precision=float16")
