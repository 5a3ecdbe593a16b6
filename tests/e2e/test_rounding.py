"""Rounding passes and faults fail, with no tolerance given."""

import pytest
from harness import RECORDING
from scored_runs import library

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


@pytest.mark.parametrize(("kind", "verdict"), [("rounding", "close"), ("fault", "diverged")])
def test_controls_that_move_integers_by_one_excuse_no_more_than_that(work, kind, verdict):
    work.copy_recording("rounding.py", "pixels_beside_loop", kind)
    judged(work, "replay", verdict, *OFF)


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


@pytest.mark.parametrize(
    "case", ["squared_noise", "scaled_gradient", "update_after_noise", "zero_residual"]
)
def test_noise_of_another_kind_excuses_no_fault(work, case):
    work.copy_recording("rounding.py", case, "rounding")
    assert work.json("compare", RECORDING, *OFF)["verdict"] in ("identical", "close")
    work.copy_recording("rounding.py", case, "fault")
    judged(work, "compare", "diverged", *OFF)


def test_a_replay_does_not_let_a_noisy_tensorflow_vouch_for_itself(work):
    work.record("rounding.py", "one_pass_variance", library())
    replay = ["replay", RECORDING, "--load-library", library()]
    assert work.json(*replay)["verdict"] == "identical"
    report = work.json(*replay, env={"PLANTED_ID": 1, "PLANTED_FAULT": 1}, status=1)
    reason = report["first_failure"]["differences"][0]["ruling"]["reason"]
    assert "the recording is nearer the truth" in reason


def test_half_precision_elsewhere_loosens_nothing(work):
    for size, status in (("rounding", 0), ("fault", (1, 3))):
        work.record(
            "rounding.py",
            "lost_rows_beside_half",
            size,
            output=size,
            flags=["--variables-every", 5],
        )
        work.json("replay", size, *OFF, status=status)


@pytest.mark.parametrize("case", ["scaled_beside_half", "scaled_after_half"])
def test_diff_allows_for_half_precision_only_where_it_can_be_the_cause(work, case):
    for factor in (1.0001, 1.00011, 1.009):
        work.copy_recording("rounding.py", case, factor, output=str(factor))
    assert work.json("diff", "1.0001", "1.00011")["verdict"] == "close"
    assert work.json("diff", "1.0001", "1.009", status=1)["verdict"] == "diverged"


def test_a_given_tolerance_bounds_all_that_a_variable_has_gathered(work):
    work.copy_recording("rounding.py", "lost_updates", "fault")
    work.json("replay", RECORDING, *OFF, "--rtol", 0, "--atol", 1e-3, status=(1, 3))
    judged(work, "replay", "close", *OFF, "--rtol", 0, "--atol", 5e-3)


def test_failures_in_other_calls_do_not_use_up_the_referee(work):
    for size, verdict in (("rounding", "close"), ("fault", "diverged")):
        work.copy_recording("rounding.py", "late_small_fault", size)
        judged(work, "replay", verdict, *OFF, "--calls", "14-")


def test_diff_passes_what_is_left_of_a_cancellation(work):
    for c in (1, 2, 3e3):
        work.copy_recording("rounding.py", "centred_means", c, output=str(c))
    assert work.json("diff", "1", "2")["verdict"] == "close"
    assert work.json("diff", "1", "3000.0", status=1)["verdict"] == "diverged"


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
