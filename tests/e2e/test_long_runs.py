"""Part of a run replays by itself: windows, the flight recorder, size limits and cuts."""

import json
import os
import signal
import time

import numpy as np
import pytest
from harness import PROGRAMS, python

STYLES = pytest.mark.parametrize("style", ["eager", "session"])


def recorded_losses(work, source="run.tfreplay"):
    work.tfreplay("convert", source, "--to", "jsonl", "-o", "lines", "--force")
    calls = map(json.loads, (work / "lines").read_text().splitlines())
    outputs = (output for call in calls for output in call.get("outputs", []))
    return [
        np.float32(output["values"][0])
        for output in outputs
        if output["dtype"] == "float32" and output["shape"] == []
    ]


def printed_losses(text):
    return [np.float32(line) for line in text.split() if line != "paused"]


def numbers(work, source="run.tfreplay"):
    return {call["call"] for call in work.calls(source)}


@STYLES
def test_a_window(work, style):
    work.record("long_run.py", style, 300, flags=["--strict", "--calls", "201-240"])
    kept = numbers(work)
    assert {number for number in kept if number > 40} >= set(range(202, 241))
    assert not any(40 < number < 201 or number > 240 for number in kept)
    report = work.replay("identical")
    assert report["variables"]["compared"] > 0
    assert report["substituted"]["iterator"] >= 19


def test_a_window_that_never_comes(work):
    result = work.record(
        "long_run.py", "session", 3, flags=["--strict", "--calls", "900-"], status=3
    )
    assert "before recording started" in result.stderr
    work.replay("unverifiable")


def start(work, interpreter, flags, *arguments):
    return work.start("record", *flags, "--", interpreter, PROGRAMS / "long_run.py", *arguments)


def read_until(stream, word):
    text = ""
    while word not in (line := stream.readline()):
        assert line
        text += line
    return text


def toggle_at_pauses(recorder, count):
    """Returns what the program printed before each pause."""
    parts = []
    for index in range(count):
        parts.append(read_until(recorder.stdout, "paused"))
        recorder.send_signal(signal.SIGUSR1)
        read_until(recorder.stderr, "recording paused" if index % 2 else "recording started")
        time.sleep(0.1)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
    recorder.communicate()
    assert recorder.returncode == 0
    return parts


def test_what_happened_during_a_pause_is_not_lost(work):
    program = (work.preloaded(), PROGRAMS / "paused_writes.py")
    toggle_at_pauses(work.start("record", "--signal", "USR1", "--", *program), 3)
    report = work.replay("identical")
    assert report["coverage"]["datasets"]["checked_invocations"] == 5
    assert report["tensors"]["compared"] == 2 + 5


def test_a_signal_ends_a_stretch_of_eager_code(work):
    """Nothing else ends it: the program only waits between its few ops."""
    source = (
        "import tensorflow as tf\nv = tf.Variable(1.0)\n"
        "for op in (tf.sin, tf.cos, tf.tan, tf.exp, tf.sqrt):\n"
        "    v.assign(op(v).numpy())\n"
        "    if op is not tf.sqrt: input('paused\\n')"
    )
    recorder = work.start("record", "--signal", "USR1", "--", work.preloaded(), "-c", source)
    toggle_at_pauses(recorder, 4)
    assert [call["fetches"] for call in work.calls() if call["kind"] == "EagerOps"] == [
        ["Cos:0"],
        ["Exp:0"],
    ]
    work.replay("identical")


@STYLES
def test_a_signal_starts_and_stops_it(work, style):
    recorder = start(work, work.preloaded(), ["--signal", "USR1"], style, 100, 20, 30, 60, 65)
    parts = [printed_losses(part) for part in toggle_at_pauses(recorder, 4)]
    assert recorded_losses(work) == parts[1] + parts[3]
    work.replay("identical")


@STYLES
def test_the_last_calls(work, style):
    printed = printed_losses(
        work.record("long_run.py", style, 3000, flags=["--strict", "--last", 50]).stdout
    )
    kept = recorded_losses(work)
    assert 24 <= len(kept) <= 100
    assert kept[-24:] == printed[-24:]
    assert len(numbers(work)) < 130
    assert sorted(path.name for path in work.folder.iterdir()) == ["lines", "run.tfreplay", "tmp"]
    work.replay("identical")


def test_a_flight_recording_outlives_its_recorder(work):
    recorder = start(work, python(), ["--last", 100], "eager", 9000, 4000)
    read_until(recorder.stdout, "paused")
    time.sleep(1)
    os.killpg(recorder.pid, signal.SIGKILL)
    recorder.communicate()
    report = work.replay("unverifiable")
    assert 100 <= report["calls"]["identical"] == report["calls"]["total"] < 2000
    (finding,) = report["findings"]
    assert "unfinished" in finding["message"]


def test_a_size_limit(work):
    result = work.record("long_run.py", "eager", 300, flags=["--max-bytes", "1MB"])
    assert len(printed_losses(result.stdout)) == 300
    assert "--max-bytes" in result.stderr
    assert 950_000 < (work / "run.tfreplay").stat().st_size <= 1_000_000
    assert "--max-bytes" in str(work.replay("unverifiable")["findings"])
    work.replay("identical", "--calls", "1-60")


@STYLES
def test_a_cut_starts_from_the_last_snapshot(work, style):
    work.record("long_run.py", style, 300)
    total = len(numbers(work))
    work.tfreplay(
        "convert", "run.tfreplay", "--to", "tfreplay", "--calls", f"{total - 9}-", "-o", "cut"
    )
    assert recorded_losses(work, "cut")[-4:] == recorded_losses(work)[-4:]
    assert work.replay("identical", source="cut")["variables"]["compared"] > 0
    assert len(numbers(work, "cut")) < 80


def test_no_cut_through_a_checkpoint_raises_an_alarm(work):
    work.record("behaviours/checkpoint_moved.py")
    starts = [
        call["call"]
        for call in work.calls()
        if call["targets"]
        in (["SerializeIterator"], ["SaveV2"], ["MergeV2Checkpoints"], ["DeserializeIterator"])
    ]
    assert len(starts) >= 7
    for start in starts:
        work.tfreplay(
            "convert",
            "run.tfreplay",
            "--to",
            "tfreplay",
            "--calls",
            f"{start}-",
            "-o",
            "cut",
            "--force",
        )
        for finding in work.json("replay", "cut", status=(0, 3))["findings"]:
            assert "variant that no recorded call made" in finding["message"]


def test_a_cut_keeps_a_difference(work):
    work.record("eager_differences.py", "update")
    last_step = max(call["call"] for call in work.calls() if call["kind"] == "Execute")
    work.tfreplay("convert", "run.tfreplay", "--to", "tfreplay", "--calls", last_step, "-o", "cut")
    assert len(numbers(work, "cut")) < 15
    work.replay("identical", source="cut")
    assert (
        work.replay("diverged", "--set", "grappler=off", source="cut")["first_failure"]["call"]
        == last_step
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--last", "0"], "from 1 up"),
        (["--last", "5", "--calls", "3-4"], "only one"),
        (["--last", "5", "--max-bytes", "1GB"], "lower --last"),
        (["--max-bytes", "lots"], "500MB"),
        (["--max-bytes", "5"], "give a unit"),
        (["--signal", "TERM"], "USR1 or USR2"),
    ],
)
def test_bad_limits_run_nothing(work, flags, words):
    assert words in work.refused("record", *flags, "--", "touch", "ran")
    assert not (work / "ran").exists()
