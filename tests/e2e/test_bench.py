"""`bench`, on workloads whose costs differ by far more than any machine's noise."""

import json
import re

import pytest
from harness import NEWEST, RECORDING, environment, matrix, recorded_once

QUICK = ["--seconds", "0"]


@pytest.fixture(scope="module")
def recording():
    return recorded_once("measured.py", "session") / RECORDING


def cost_nodes(path):
    """By name, once its ids and edges have been checked."""
    from tensorflow.core.framework.cost_graph_pb2 import CostGraphDef

    nodes = CostGraphDef.FromString(path.read_bytes()).node
    by_id = {node.id: node for node in nodes}
    assert len(by_id) == len(nodes) == len({node.name for node in nodes})
    for node in nodes:
        assert set(node.control_input) <= set(by_id)
        for edge in node.input_info:
            assert edge.preceding_port < len(by_id[edge.preceding_node].output_info)
    return {node.name: node for node in nodes}


def test_a_recording_by_signature(work, recording):
    report = work.json("bench", recording, "--rounds", 2, "--warmup", 2, "--cost-graph", "cost.pb")
    assert (report["signature"], report["results"]) == ("Run total:0", "identical")
    assert 0 < report["median_us"] <= report["p90_us"] <= report["p99_us"]
    assert report["first_call_us"] > 0 and report["tracing_cost"] > 0 and report["ratio"] is None
    assert report["ops"][0]["node"].startswith("slow/") and "MatMul" in report["ops"][0]["op"]
    assert "MatMul" in report["op_types"][0]["name"] and report["scopes"][0]["name"] == "slow"
    assert {report["ops"][0]["node"], "total"} <= {step["node"] for step in report["critical_path"]}

    signatures = {entry["signature"]: entry for entry in report["signatures"]}
    # A repeat of this one would have changed its later results.
    step = signatures["Run step:0"]
    assert (step["calls"], step["repeated"], step["runs"]) == (12, False, 2 * (12 - 1 - 2))
    assert signatures["Run count/Assign"]["runs"] == 0
    assert signatures["Run largest:0"]["repeated"]
    assert report["peak_bytes"] == pytest.approx(4e6, rel=0.01)
    assert signatures["Run total:0"]["peak_bytes"] < 3e6

    nodes = cost_nodes(work / "cost.pb")
    assert nodes["total"].compute_cost > 0 and nodes["count/Assign"].compute_cost == 0

    text = work.tfreplay("bench", recording, *QUICK).stdout
    assert text.startswith("median ") and "critical path" in text and "traced runs" in text


def test_the_gate_and_the_ops_that_account_for_it(work, recording):
    flags = ["bench", recording, *QUICK, "--max-slowdown", 1.3]
    slower = work.json(*flags, "--set", "grappler=off", "--rounds", 8, status=1)
    assert 1.3 < slower["ratio_low"] <= slower["ratio"] <= slower["ratio_high"]
    assert (slower["gate"], slower["change"], slower["same_setup"]) == ("failed", "slower", False)
    assert "Transpose" in slower["op_type_changes"][0]["op"]
    changes = {change["node"]: change for change in slower["op_changes"]}
    assert (
        changes["slow/transpose_7"]["total_us"] > changes["slow/transpose_7"]["base_total_us"] == 0
    )

    text = work.tfreplay(*flags, "--base-set", "grappler=off").stdout
    assert "--max-slowdown 1.3: passed" in text


def test_the_gate_follows_the_interval(work, recording):
    result = work.tfreplay(
        "bench",
        recording,
        *QUICK,
        "--max-slowdown",
        1,
        "--json",
        status=(0, 1, 3),
        new_workers=True,
    )
    report = json.loads(result.stdout)
    assert report["same_setup"] and "repeatability" in " ".join(report["notes"])
    low, high = report["ratio_low"], report["ratio_high"]
    expected = ("failed", 1) if low > 1 else ("passed", 0) if high <= 1 else ("undecided", 3)
    assert (report["gate"], result.returncode) == expected
    assert re.search(r"^tfreplay: (tracing|round \d+): \d+%$", result.stderr, re.MULTILINE)


def test_a_trivial_call_cannot_pass_the_gate_for_a_large_one_that_came_once(work):
    work.record("measured.py", "once", flags=["--strict"])
    flags = ["--set", "grappler=off", "--max-slowdown", 2, "--rounds", 6]
    text = work.tfreplay("bench", "run.tfreplay", *flags, status=(1, 3)).stdout
    assert "choose it alone with --calls" in text


def test_start_up_is_kept_apart_and_rare_calls_count(work):
    work.record("measured.py", "serving", flags=["--strict"])
    report = work.json("bench", "run.tfreplay", *QUICK)
    assert "serve" in report["signature"] and "TopK" in report["ops"][0]["op"]
    assert sum(entry["counted"] for entry in report["signatures"]) == 2
    assert len({op["in"] for op in report["ops"]}) == 2
    assert report["peak_bytes"] > 4e6


def test_a_gate_does_not_pass_on_calls_that_could_not_run(work):
    work.stock_log("behaviours/session_py_func.py")
    report = work.json("bench", "stock.log", *QUICK, "--max-slowdown", 1000, status=3)
    assert report["unmeasured_calls"] > 0 and report["gate"] == "undecided"


def test_a_gate_does_not_pass_for_a_setting_that_did_nothing(work):
    work.record("-c", "import tensorflow as tf; print(tf.Variable(2.0) * 3)")
    flags = ["bench", RECORDING, *QUICK, "--set=grappler=off", "--max-slowdown=1000"]
    for more, gate, status in (([], "undecided", 3), (["--accept=idle-setting"], "passed", 0)):
        report = work.json(*flags, *more, status=status)
        (entry,) = report["coverage"]["unchecked"]
        assert (report["gate"], entry["kind"]) == (gate, "idle-setting")
        assert entry["accepted"] == bool(more) and report["base"]["coverage"]["unchecked"] == []


def test_concurrency(work, recording):
    report = work.json("bench", recording, *QUICK, "--concurrency", 3)
    threads = {entry["signature"]: entry["concurrency"] for entry in report["signatures"]}
    assert (threads["Run total:0"], threads["Run step:0"]) == (3, 1)
    assert report["runs"] >= 12 * 3 and report["calls_per_second"] > 0
    assert report["tracing_cost"] > 0 and report["results"] == "identical"


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.4"))
def test_functions(work, tf):
    work.record("measured.py", "function", tf=tf, flags=["--strict"])
    flags = ["--tf", environment(tf), "--cost-graph", "cost.pb"]
    report = work.json("bench", "run.tfreplay", *QUICK, *flags)
    assert "train" in report["signature"] and report["results"] == "identical"
    assert report["ops"][0]["node"] == "product"
    assert report["peak_bytes"] >= 400 * 400 * 4
    assert cost_nodes(work / "cost.pb")["product"].output_info[0].size == 400 * 400 * 4


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14"))
def test_a_model_with_a_queue_runner_pipeline(work, tf):
    work.run("measured.py", "pipeline", tf=tf)
    model = ["pipeline.meta", "--fetch", "scores", "--tf", environment(tf)]
    report = work.json("bench", *model, "--init", "init", *QUICK, "--cost-graph", "cost.pb")
    assert report["runs"] >= 3 and "scores" in [op["node"] for op in report["ops"]]
    nodes = cost_nodes(work / "cost.pb")
    assert nodes["scores"].compute_cost > 0 and nodes["number"].compute_cost > 0
    noise = nodes["noise/RandomStandardNormal"]
    assert (noise.compute_cost, noise.output_info[0].size) == (0, 8 * 50 * 4)
    assert not [name for name in nodes if name.startswith("unused")]

    assert "--init" in work.tfreplay("bench", *model, status=1).stdout
    (work / "numbers.txt").write_text("no number\n")
    broken = work.json("bench", *model, "--init", "init", status=1)
    assert "queue runner" in broken["finding"] and broken["median_us"] is None


def test_a_sweep_checks_that_results_stay_the_same(work):
    work.copy_files_of("measured.py", "fold")
    flags = ["bench", "fold.pb", "--input", "x=x.npy", "--fetch", "y", *QUICK, "--sweep"]
    first, second = work.json(*flags, "threads=1,2")["sweep"]
    assert first["coverage"]["unchecked"] == second["coverage"]["unchecked"] == []
    assert (first["settings"], first["ratio"]) == ({"threads": "1"}, None)
    assert second["results"] == "identical" and second["ratio_low"] <= second["ratio_high"]
    flags += ["grappler=on,off", "--fetch", "noise/RandomUniform"]
    text = work.tfreplay(*flags, status=1).stdout
    assert "y:0 differs beyond" in text and "not checked: not-repeatable (1)" in text


@pytest.mark.matrix
def test_another_version_needs_its_base(work, recording):
    flags = ["bench", recording, *QUICK, "--tf", environment("lib-2.15"), "--max-slowdown", 1000]
    assert "--base-tf" in work.refused(*flags)
    report = work.json(*flags, "--base-tf", environment(NEWEST))
    assert report["tensorflow"] == "2.15.0" != report["base"]["tensorflow"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--sweep", "threads=1"], "two or more"),
        (["--sweep", "thread=1,2"], "did you mean threads"),
        (["--sweep", "threads=1,2", "--max-slowdown", "2"], "first value"),
        (["--max-slowdown", "5%"], "write 1.05"),
        (["--max-slowdown", "2", "--rounds", "3"], "from 6 up"),
        (["--concurrency", "0"], "from 1 up"),
        (["--calls", "1-2"], "nothing to time"),
        (["--cost-graph", "tmp"], "is a folder"),
    ],
)
def test_bad_usage(work, recording, flags, message):
    assert message in work.refused("bench", recording, *flags)
