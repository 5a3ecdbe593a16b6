"""`explain` finds the faults that are planted in random graphs, and names nothing else."""

import json
import os
import random
import shutil

import pytest
from harness import RECORDING, made_once
from scored_runs import library

STYLES = ["old_session", "session", "function", "eager", "map"]
SEEDS = int(os.environ.get("TFREPLAY_SEEDS", len(STYLES)))
OTHER_CHANGES = [
    [],
    ["--base-set", "grappler=off"],
    ["--set", "grappler=off"],
    ["--set", "onednn=on", "--base-set", "onednn=off"],
]


def planted_ids(work, seed):
    """Copies in a recording with a graph of each style, and returns the ids in this seed's."""
    first, path = seed - seed % len(STYLES), library()

    def record(maker):
        done = maker.record("random_graphs.py", path, first, len(STYLES))
        (maker / "ids").write_text(done.stdout)

    made = made_once(("planted", first), record)
    shutil.copy(made / RECORDING, work.folder)
    return json.loads((made / "ids").read_text())[seed - first]


def fault_flags(ids, fault):
    settings = {"PLANTED_ID": ",".join(map(str, ids)), "PLANTED_FAULT": fault}
    return ["--load-library", library(), *(f"--set=env.{k}={v}" for k, v in settings.items())]


def explain(work, *flags, status=1):
    return work.json("explain", RECORDING, *flags, status=status)


def id_of(culprit):
    """An eager op has no name of its own, but its id is one of its inputs."""
    assert (culprit["op"], culprit["confirmed"]) == ("Planted", True), culprit
    if culprit["node"].startswith("Planted"):
        return next(int(one["preview"]) for one in culprit["inputs"] if one["type"] == "int32[]")
    outer = sum(10 * j + 10 for j in culprit["outer_iterations"])
    return int(culprit["node"].rpartition("planted_")[2]) + outer + (culprit["iteration"] or 0)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_planted_fault_is_always_found(work, seed):
    chance = random.Random(seed)
    chosen = chance.choice(planted_ids(work, seed))
    flags = fault_flags([chosen], chance.choice([0.05, -1, "nan"]))
    report = explain(work, *flags, *chance.choice(OTHER_CHANGES))
    assert id_of(report["culprit"]) == chosen
    assert report["cause"].startswith("env.PLANTED_")


@pytest.mark.parametrize("seed", range(SEEDS))
def test_several_faults_are_all_found(work, seed):
    by_node = {one // 100: one for one in planted_ids(work, seed)}
    chosen = random.Random(seed).sample(sorted(by_node.values()), min(3, len(by_node)))
    report = explain(work, "--all", *fault_flags(chosen, 0.25))
    found = {id_of(one) for one in report["culprits"]}
    # Eager code may spread them over several calls, of which `explain` examines the first.
    assert found == set(chosen) or (STYLES[seed % len(STYLES)] == "eager" and found < set(chosen))
    assert report["all_found"]
    assert {one["group"] for one in report["culprits"]} == {0}


def test_a_crash_and_a_hang(work):
    chosen = planted_ids(work, 0)[-1]
    for fault, verdict, seconds in [("crash", "crashed", 60), ("hang", "timed-out", 5)]:
        report = explain(work, *fault_flags([chosen], fault), "--timeout", seconds)
        assert (report["verdict"], id_of(report["culprit"])) == (verdict, chosen)


def test_an_op_that_is_not_deterministic(work):
    chosen = planted_ids(work, 0)[-1]
    flags = fault_flags([chosen], "noise")
    report = explain(work, *flags)
    assert report["agrees_with_itself"] == {"setup": False, "base": True}
    assert id_of(report["culprit"]) == chosen
    assert report["cause"].startswith("env.PLANTED_")
    findings = work.json("compare", RECORDING, *flags, status=1)["findings"]
    assert findings[1]["description"] == "it is not deterministic"


def test_a_race_that_shows_in_one_run_of_ten(work):
    chosen = planted_ids(work, 0)[-1]
    report = explain(work, *fault_flags([chosen], "seldom"), "--repeat", 150)
    assert id_of(report["culprit"]) == chosen
    sound = explain(work, *fault_flags([chosen], 1), "--repeat", 150, status=0)
    assert sound["repeated_calls"] >= 3
    assert "one setup" in work.refused("explain", RECORDING, "--repeat", 5, "--base-set", "xla=off")
