"""TensorFlow's own TF_REPLAY_LOG_FILE logs, in and out."""

import json

import pytest
from harness import NEWEST, matrix

ends_of_the_range = pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14"))


@ends_of_the_range
@pytest.mark.parametrize(
    ("program", "tensors"), [("session_calls.py", 9), ("handles.py", 6), ("threads.py", 201)]
)
def test_stock_logs_replay(work, tf, program, tensors):
    work.stock_log(program, tf=tf)
    assert work.replay("identical", source="stock.log", tf=tf)["tensors"]["compared"] == tensors
    work.tfreplay("convert", "stock.log", "--to", "tfreplay", "-o", "run.tfreplay")
    assert work.replay("identical", tf=tf)["tensors"]["compared"] == tensors


@ends_of_the_range
def test_every_dtype_in_a_stock_log(work, tf):
    work.stock_log("dtypes.py", "seen.npz", tf=tf)
    assert work.replay("identical", source="stock.log", tf=tf)["tensors"]["compared"] > 70


def test_a_stock_log_shows_a_real_difference(work):
    work.stock_log("real_differences.py", "log_softmax")
    work.replay("diverged", "--set", "grappler=off", source="stock.log")


def test_a_log_from_gpus_replays_here(work):
    work.stock_log("on_gpu.py")
    report = work.replay("identical", source="stock.log")
    assert {
        "name": "placement",
        "recorded": "/device:GPU:1",
        "replayed": "this machine's devices",
    } in report["setup_differences"]


def test_tensorflow_reads_an_exported_log(work, session_calls):
    work.tfreplay("convert", session_calls, "--to", "stock-log", "-o", "stock.log")
    count = "import tensorflow as tf; print(len(list(tf.data.TFRecordDataset('stock.log'))))"
    total = work.json("inspect", session_calls)["calls"]
    assert int(work.run("-c", count).stdout) == total["total"]
    assert work.json("inspect", "stock.log")["calls"] == total
    assert work.replay("identical", source="stock.log")["tensors"]["compared"] == 9


@pytest.mark.parametrize("format_name", ["stock-log", "tfreplay"])
def test_converting_does_not_mend_a_torn_file(work, session_calls, format_name):
    work.tfreplay("convert", session_calls, "--to", "stock-log", "-o", "stock.log")
    (work / "torn").write_bytes((work / "stock.log").read_bytes()[:-5])
    work.replay("unverifiable", source="torn")
    assert (
        "unfinished" in work.tfreplay("convert", "torn", "--to", format_name, "-o", "copy").stderr
    )
    work.replay("unverifiable", source="copy")


def test_json_lines_hold_the_values(work, session_calls):
    work.tfreplay("convert", session_calls, "--to", "jsonl", "-o", "calls.jsonl")
    calls = [json.loads(line) for line in (work / "calls.jsonl").read_text().splitlines()]
    assert [call["call"] for call in calls] == [call["call"] for call in work.calls(session_calls)]
    (rewired,) = [call for call in calls if call["kind"] == "RunCallable"]
    assert rewired["feeds"] == [{"name": "x:0", "dtype": "float64", "shape": [1], "values": [3]}]
    assert rewired["outputs"][0]["values"] == [42]
    (failed,) = [call for call in calls if call["kind"] == "Run" and call["status"] != "OK"]
    assert (failed["status"], failed["feeds"][0]["values"]) == ("InvalidArgument", ["nan"])


def test_a_cut_keeps_the_state_that_it_needs(work, session_calls):
    calls = work.calls(session_calls)
    late = next(call["call"] for call in calls if call["fetches"] == ["late:0"])
    work.tfreplay(
        "convert", session_calls, "--to", "tfreplay", "--calls", late, "-o", "run.tfreplay"
    )
    kept = work.calls()
    assert kept[-1]["call"] == late
    assert not any(call["kind"] == "RunCallable" for call in kept)
    work.replay("identical")
