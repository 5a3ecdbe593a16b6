"""Whatever goes wrong, the program is not harmed, and what it did is not lost."""

import os
import resource
import shutil
import signal

import pytest
from harness import BUILD, PROGRAMS, made_once, python, wait_until


def assert_three_runs_and_the_fatal_one(work):
    runs = [call for call in work.calls() if call["kind"] == "Run"]
    assert [call["status"] for call in runs] == ["OK", "OK", "OK", "unfinished"]
    return runs[-1]["call"]


def test_an_abort_is_recorded_and_reproduced(work):
    work.record("fatal.py", "abort", fresh=True, status=128 + signal.SIGABRT)
    fatal = assert_three_runs_and_the_fatal_one(work)
    failure = work.replay("crashed")["first_failure"]
    assert failure["call"] == fatal
    assert "planned" in failure["message"]


def copy_killed_recording(work):
    def record(maker):
        maker.record("fatal.py", "kill", fresh=True, status=128 + signal.SIGKILL)

    shutil.copy(made_once("killed", record) / "run.tfreplay", work.folder)


def test_kill_9_loses_nothing_and_the_hang_is_reproduced(work):
    copy_killed_recording(work)
    fatal = assert_three_runs_and_the_fatal_one(work)
    report = work.replay("timed-out", "--timeout", "3")
    assert (report["first_failure"]["call"], report["tensors"]["identical"]) == (fatal, 3)


def test_a_hanging_program_can_be_inspected_and_signalled(work):
    with work.start("record", "--", python(), PROGRAMS / "fatal.py", "hang") as recorder:
        assert recorder.stdout.readline() == "blocking\n"
        wait_until(lambda: ["blocked:0"] in [call["fetches"] for call in work.calls()])
        assert not work.json("inspect", "run.tfreplay")["complete"]
        recorder.terminate()
    assert recorder.returncode == 128 + signal.SIGTERM
    assert_three_runs_and_the_fatal_one(work)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(work, send):
    count = (
        "import signal\n"
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]); print(flush=True)\n"
        "signal.sigwait([signal.SIGTERM]); print(signal.sigtimedwait([signal.SIGTERM], 1))"
    )
    with work.start("record", "--", python(), "-c", count) as recorder:
        recorder.stdout.readline()
        send(recorder.pid, signal.SIGTERM)
        assert recorder.stdout.read() == "None\n"
    assert recorder.returncode == 0


def test_a_killed_replay_leaves_nothing_behind(work):
    copy_killed_recording(work)
    with work.start("replay", "run.tfreplay") as replay:
        wait_until(lambda: list(work.scratch.glob("tfreplay-*/files")))
        replay.kill()
    # The folder goes only once the worker has, too.
    wait_until(lambda: not list(work.scratch.glob("tfreplay-*")))


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_the_program_outlives_a_dead_or_stalled_collector(work, fate):
    with work.start(
        "record", "--", python(), PROGRAMS / "large_feeds.py", 20, 4_000_000, "pause"
    ) as recorder:
        assert recorder.stdout.readline() == "halfway\n"
        wait_until(
            lambda: work.json("inspect", "run.tfreplay")["calls"]["by_kind"].get("Run") == 10
        )
        recorder.send_signal(fate)
        recorder.stdin.close()
        assert recorder.stdout.readline() == "done\n"
        recorder.send_signal(signal.SIGCONT)
    assert not work.json("inspect", "run.tfreplay")["complete"]
    assert work.replay("unverifiable")["tensors"]["identical"] >= 9


@pytest.mark.parametrize("output", ["/dev/full", "no/such/folder/run.tfreplay"])
def test_the_program_runs_where_nothing_can_be_written(work, output):
    result = work.record("large_feeds.py", 10, 4_000_000, output=output)
    assert result.stdout == "done\n"
    assert "goes on unrecorded" in result.stderr
    work.tfreplay("record", "--strict", "-o", output, "--", "true", status=3)


def test_a_disk_that_fills_up_leaves_a_file_that_does_not_pass(work):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20 << 20, 20 << 20))

    result = work.record("large_feeds.py", 20, 1_000_000, fresh=True, preexec_fn=limit_files)
    assert result.stdout == "done\n"
    assert "incomplete" in result.stderr
    assert work.replay("unverifiable")["tensors"]["identical"] > 0


def test_a_program_without_tensorflow_gets_a_warning_and_keeps_its_status(work):
    script = 'read line; echo "$line" "$1"; exit 7'
    result = work.tfreplay(
        "record", "--", "sh", "-c", script, "sh", "--json", input="a b\n", status=7
    )
    assert result.stdout == "a b --json\n"
    assert "made no TensorFlow call" in result.stderr
    work.replay("unverifiable")
    work.tfreplay("record", "--strict", "true", status=3)
    assert (work / "run-2.tfreplay").stat().st_mode & 0o777 == 0o600


def test_children_that_outlive_the_program(work):
    background = (
        "sh",
        "-c",
        '"$@" >/dev/null 2>&1 &',
        "sh",
        python(),
        PROGRAMS / "large_feeds.py",
        2,
        2,
    )
    work.tfreplay("record", "--strict", "--wait", "100", "--", *background)
    work.replay("identical")
    sleeper = ("sh", "-c", '"$@"; sleep 2 >/dev/null 2>&1 &', *background[3:])
    assert (
        "still running"
        in work.tfreplay("record", "--strict", "--wait", "0.1", "--", *sleeper, status=3).stderr
    )


def test_secrets_in_the_environment_are_not_recorded(work):
    secrets = {
        "TF_VAR_password": "hunter2",
        "TF_CONFIG": "{}",
        "TOKEN": "hunter2",
        "TF_NUM_INTEROP_THREADS": "1",
    }
    work.record("large_feeds.py", 1, 2, fresh=True, env=secrets)
    (process,) = work.json("inspect", "run.tfreplay")["process_list"]
    assert set(process["environment"]) & set(secrets) == {"TF_NUM_INTEROP_THREADS"}


def test_an_installation_whose_path_has_a_space(work):
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, work / "my tools" / part)
    work.execute(
        work / "my tools/bin/tfreplay",
        "record",
        "--strict",
        "--",
        python(),
        PROGRAMS / "large_feeds.py",
        1,
        2,
    )
    work.replay("identical")
