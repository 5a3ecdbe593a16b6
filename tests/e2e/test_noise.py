"""Races and workspaces are no changes, and another error is one."""

import pytest
from harness import NEWEST, RECORDING, environment, made_once, matrix

KINDS = ["ref", "resource"]
ONEDNN = {"on": {"TF_ENABLE_ONEDNN_OPTS": "1"}, "off": {"TF_ENABLE_ONEDNN_OPTS": "0"}}


def library():
    return made_once("planted.so", lambda work: work.op_library("planted_op.c", "p.so")) / "p.so"


def planted(fault):
    settings = ["--set", "env.PLANTED_ID=1", "--set", f"env.PLANTED_FAULT={fault}"]
    return ["--load-library", library(), *settings]


def compared(work, *flags, status=0):
    return work.json("compare", RECORDING, *flags, status=status)["verdict"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["alternating", "gan", "fused", "fed_link"])
def test_a_racing_call_replays_exactly_and_its_fault_is_found(work, name, kind):
    work.record("racing.py", name, kind, library())
    work.replay("identical", *planted(0))
    work.replay("identical", *planted(0), "--set", "inter_threads=1")
    work.replay("diverged", *planted(0.5))
    assert compared(work, *planted(0)) == "identical"
    assert compared(work, *planted(0.5), status=1) == "diverged"


@pytest.mark.parametrize("kind", KINDS)
def test_each_run_of_an_inner_loop_takes_its_own_turns(work, kind):
    work.record("racing.py", "nested_loops", kind, library())
    work.replay("identical", *planted(0))
    work.replay("identical", *planted(0), "--set", "inter_threads=1")
    work.replay("diverged", *planted(50))


def test_a_read_takes_its_turn_although_a_snapshot_made_its_kernel(work):
    work.record("racing.py", "fetched_later", "resource")
    work.replay("identical")


def test_a_long_racing_loop_needs_no_threads(work):
    work.record("racing.py", "threadless_loop", "ref")
    work.replay("identical")


def test_a_cast_to_float64_reads_in_the_turn_of_its_node(work):
    work.record("racing.py", "late_histogram", "ref")
    work.json("replay", RECORDING, "--set", "precision=float64")


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.4", "wheel-1.15"))
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["monitored", "gan_callable", "k_means", "histograms"])
def test_everyday_races_replay_exactly(work, name, kind, tf):
    work.record("racing.py", name, kind, tf=tf)
    for _ in range(3):
        work.replay("identical", tf=tf)


@pytest.mark.parametrize("tf", matrix("wheel-2.13", "wheel-1.15"))
def test_an_estimator_replays_exactly(work, tf):
    work.record("racing.py", "estimator", "resource", tf=tf)
    for _ in range(3):
        work.replay("identical", tf=tf)


@pytest.mark.parametrize("kind", KINDS)
def test_without_an_order_a_fetch_may_come_before_or_after_the_update(work, kind):
    work.record("racing.py", "counter", kind)
    work.tfreplay("convert", RECORDING, "--to", "stock-log", "-o", "stock.log")
    work.replay("identical", "--accept", "uncompared-state", source="stock.log")


@pytest.mark.parametrize("name", ["nested_functions", "eager_ops", "session"])
def test_a_workspace_is_no_result(work, name):
    work.record("workspaces.py", name)
    for setting in ONEDNN:
        work.json("replay", RECORDING, "--set", f"onednn={setting}")
    compared(work, "--base-set", "onednn=off", "--set", "onednn=on")


def test_a_diff_leaves_workspaces_out(work):
    for setting, variables in ONEDNN.items():
        work.record("workspaces.py", "session", output=setting, env=variables, fresh=True)
    work.json("diff", "on", "off")


def test_a_wrong_workspace_shows_in_the_gradient(work):
    """Shifting a batch norm's input changes the mean in its workspace, and not its output."""
    work.record("workspaces.py", "session", library())
    work.replay("identical", *planted(0))
    assert (
        work.replay("diverged", *planted(0.5))["first_failure"]["call"] == work.calls()[-2]["call"]
    )


@pytest.mark.parametrize("style", ["session", "function"])
@pytest.mark.parametrize("name", ["assertions", "one_assertion", "gathers", "inverses", "rivals"])
def test_another_error_with_the_same_code_is_a_change(work, name, style):
    work.record("failing_ops.py", library(), name, style)
    work.replay("identical", *planted(0.001), "--set", "grappler=off")
    work.replay("error-changed", *planted(1))
    assert compared(work, *planted(1), status=1) == "error-changed"


@pytest.mark.parametrize("style", ["session", "function"])
@pytest.mark.parametrize("name", ["both", "both_inverses"])
def test_a_race_between_two_failing_ops_is_no_change(work, name, style):
    work.record("failing_ops.py", library(), name, style)
    work.replay("identical", *planted(1))
    assert compared(work, *planted(1)) == "identical"


@pytest.mark.parametrize("tf", matrix("wheel-2.13", "wheel-2.4", "wheel-1.15", "conda-1.14"))
def test_an_error_that_another_version_words_differently_is_no_change(work, tf):
    work.record("common_errors.py", tf=tf, output="old")
    work.record("common_errors.py", output="new")
    work.json("replay", "old", "--tf", environment(NEWEST))
    work.json("replay", "new", "--tf", environment(tf))
