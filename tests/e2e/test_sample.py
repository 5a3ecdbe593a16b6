"""Calls that change no state: `--sample`, `--signal` and `replay --calls` leave them out."""

import signal

import numpy as np
import pytest
from harness import PROGRAMS, RECORDING, python

REQUESTS = 400


@pytest.mark.parametrize("way", ["session", "callable", "function", "noisy", "eager"])
def test_a_sample_keeps_its_share_and_every_update(work, way):
    work.record("server.py", way, REQUESTS, flags=["--strict", "--sample", 0.1])
    summary = work.json("inspect", RECORDING)
    assert summary["unsampled_calls"] == pytest.approx(0.9 * REQUESTS, abs=4)
    assert summary["dropped_calls"] == 0
    report = work.replay("identical")
    assert report["tensors"]["compared"] >= 0.1 * REQUESTS and report["variables"]["compared"] > 0
    assert f"leaves out {summary['unsampled_calls']} calls" in report["notes"][-1]


@pytest.mark.parametrize("way", ["session", "function", "eager"])
def test_a_pause_leaves_calls_out_and_keeps_their_numbers(work, way):
    """While the recorder stands still, a paused program must not fill the buffer."""
    program = [python(), PROGRAMS / "server.py", way, 100, 25_000, "twice"]
    recorder = work.start("record", "--signal", "USR1", "--buffer", "2MiB", "--", *program)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    assert recorder.stdout.readline() == "done\n"
    recorder.send_signal(signal.SIGCONT)
    recorder.send_signal(signal.SIGUSR1)
    while "recording started" not in recorder.stderr.readline():
        pass
    recorder.communicate("\n\n")
    assert recorder.returncode == 0
    assert work.replay("identical")["tensors"]["compared"] == 100
    assert way == "eager" or work.calls()[-1]["call"] > 200


@pytest.mark.parametrize("way", ["session", "callable", "function", "eager"])
def test_a_replay_of_late_calls_reads_only_the_earlier_updates(work, way):
    """An early feed is damaged, which no replay of the last calls may notice."""
    work.record("server.py", way, 80, 25_000, "at-once")
    fetching = [call["call"] for call in work.calls() if call["fetches"]]
    late = f"{fetching[-3]}-"
    content = bytearray((work / RECORDING).read_bytes())
    content[2_550_000] ^= 1  # In the middle of the 26th feed.
    (work / RECORDING).write_bytes(content)
    assert work.replay("identical", "--calls", late)["tensors"]["compared"] >= 3
    work.replay("unverifiable")


@pytest.mark.parametrize("make", ["tf.function", ""])
def test_a_rare_endpoint_is_in_the_sample(work, make):
    source = (
        "import tensorflow as tf\n"
        f"usual, rare = {make}(lambda x: tf.sin(x)), {make}(lambda x: tf.cos(x) + 41)\n"
        "for index in range(30):\n"
        "    (rare if index == 17 else usual)(tf.constant(0.0)).numpy()"
    )
    work.tfreplay("record", "--sample", 0.001, "--", work.preloaded(), "-c", source)
    assert work.json("inspect", RECORDING)["unsampled_calls"] >= 27
    work.tfreplay("inspect", RECORDING, "--outdir", "values")
    assert any(np.array_equal(np.load(file), 42) for file in (work / "values").rglob("*.npy"))
    assert "is a sample" in work.json("diff", RECORDING, RECORDING)["notes"][0]


def test_a_seeded_op_is_state(work):
    work.record("server.py", "seeded", 16, flags=["--sample", 0.1])
    assert work.json("inspect", RECORDING)["unsampled_calls"] == 0
    work.replay("identical")


def test_a_difference_shows_in_a_sample(work):
    work.record("server.py", "function", REQUESTS, flags=["--sample", 0.1])
    work.replay("diverged", "--set", "precision=float64", "--rtol", 0, "--atol", 0)


@pytest.mark.parametrize("way", ["callable", "function"])
def test_a_full_buffer_drops_calls_and_leaves_no_gap(work, way):
    """The recorder stands still, so a call that waited for room would end in a gap."""
    program = [python(), PROGRAMS / "server.py", way, 100, 25_000]
    recorder = work.start("record", "--strict", "--sample", 1, "--buffer", "2MiB", "--", *program)
    assert recorder.stdout.readline() == "ready\n"
    recorder.send_signal(signal.SIGSTOP)
    print(file=recorder.stdin, flush=True)
    assert recorder.stdout.readline() == "done\n"
    recorder.send_signal(signal.SIGCONT)
    _, log = recorder.communicate("\n")
    assert recorder.returncode == 0 and "raise --buffer" in log
    summary = work.json("inspect", RECORDING)
    assert 79 <= summary["dropped_calls"] <= 90 and summary["unsampled_calls"] == 0
    assert work.replay("identical")["tensors"]["compared"] == 101 - summary["dropped_calls"]


@pytest.mark.parametrize(
    "flags",
    [
        ["--sample", "0"],
        ["--sample", "10%"],
        ["--sample", "nan"],
        ["--buffer", "64"],
        ["--sample", "0.5", "--calls", "1-3"],
    ],
)
def test_bad_flags_are_refused(work, flags):
    assert flags[0] in work.refused("record", *flags, "--", "true")
