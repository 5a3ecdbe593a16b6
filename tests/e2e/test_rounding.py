"""Rounding passes and faults fail, with no tolerance given."""

import pytest
from harness import RECORDING

OFF = ["--set", "grappler=off"]


def judged(work, command, verdict, *flags):
    report = work.json(command, RECORDING, *flags, status=0 if verdict == "close" else 1)
    assert report["verdict"] == verdict, report["findings"]
    return report


@pytest.mark.parametrize("command", ["replay", "compare"])
@pytest.mark.parametrize(
    ("case", "tensor"),
    [("bias_before_batch_norm", "bias"), ("flipped_relu", "kernel"), ("chaotic_loop", "orbits")],
)
def test_amplified_rounding_is_close_and_a_fault_is_not(work, command, case, tensor):
    work.copy_recording("rounding.py", case, "rounding")
    shown = judged(work, command, "close", *OFF)["rounding"]["tensors"]
    (ruling,) = [one["ruling"] for one in shown if tensor in one["tensor"]]
    assert ruling["rounding"]
    assert "when the call's inputs move by" in ruling["reason"]
    # A tolerance that the user gives decides alone.
    fixed = judged(work, command, "diverged", *OFF, "--rtol", 1e-4)
    assert fixed["first_failure"]["differences"][0]["ruling"] is None

    work.copy_recording("rounding.py", case, "fault")
    ruling = judged(work, command, "diverged", *OFF)["first_failure"]["differences"][0]["ruling"]
    assert ruling["reason"].startswith("more than rounding")


@pytest.mark.parametrize(
    "case", ["tiny_update", "small_channel", "small_probabilities", "beside_half_precision"]
)
def test_a_fault_is_seen_at_its_own_scale(work, case):
    work.copy_recording("rounding.py", case, "rounding")
    assert judged(work, "replay", "close", *OFF)["rounding"]["values"] == 0

    work.copy_recording("rounding.py", case, "fault")
    (difference,) = judged(work, "replay", "diverged", *OFF)["first_failure"]["differences"]
    assert difference["ruling"]["replayed_error"] > 100 * difference["ruling"]["recorded_error"]
    assert (difference["update"] is not None) == (case == "tiny_update")
    judged(work, "compare", "diverged", *OFF)


def test_a_gross_improvement_diverges_and_is_called_one(work):
    work.copy_recording("rounding.py", "small_probabilities", "fault")
    text = work.tfreplay("compare", RECORDING, "--base-set", "grappler=off", status=1).stdout
    assert "so this setup is nearer the truth" in text
    text = work.tfreplay("compare", RECORDING, *OFF, status=1).stdout
    assert "so the base is nearer the truth" in text


def test_explain_finds_a_lost_update_that_the_fixed_tolerance_would_pass(work):
    work.copy_recording("rounding.py", "tiny_update", "fault")
    judged(work, "replay", "close", *OFF, "--atol", 1e-5)
    assert work.json("explain", RECORDING, *OFF, status=1)["culprit"]["op"] in (
        "AddV2",
        "AssignSubVariableOp",
    )


def test_diff_judges_a_variable_by_its_update(work):
    for factor in (1, 1.003, 0, 2):
        work.copy_recording("rounding.py", "updated", factor, output=str(factor))
    assert work.json("diff", "1", "1.003")["verdict"] == "close"
    for pair in (("1", "0"), ("0", "1"), ("1", "2")):
        (difference,) = work.json("diff", *pair, status=1)["first_failure"]["differences"]
        assert difference["tensor"] == "weights"
        assert difference["update"] == pytest.approx(-2e-5 * float(pair[0]), abs=1e-7)
