"""The Python package, from the checkout. test_install.py tries it as a wheel."""

import concurrent.futures
import multiprocessing
import os
import pickle
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import tfreplay
from browser import Browser
from harness import NEWEST, PROGRAMS, ROOT, TFREPLAY, matrix, python, wait_until
from scored_runs import FAULT, library, scored_run
from tfreplay.testing import assert_replays

NO_GRAPPLER = {"grappler": False}


@pytest.fixture(autouse=True)
def in_workspace(work, monkeypatch):
    monkeypatch.chdir(work.folder)
    monkeypatch.delenv("TFREPLAY_TF", raising=False)
    monkeypatch.setenv("TFREPLAY_PROGRAM", str(TFREPLAY))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("TMPDIR", str(work.scratch))


def test_calls_have_their_tensors_as_arrays(session_calls):
    recording = tfreplay.open(session_calls)
    calls = list(recording)
    assert (len(calls), recording.complete) == (len(recording), True)
    adds = [call for call in calls if "x:0" in call.feeds][:3]
    assert [call.feeds["x:0"].tolist() for call in adds] == [[0, 0.5], [1, 0.5], [2, 0.5]]
    assert [list(call.outputs.values()) for call in adds] == [[0.5], [2], [4.5]]
    assert adds[0].feeds["x:0"].dtype == np.float64
    (rewired,) = (call for call in calls if call.kind == "RunCallable")
    assert [float(text) for text in rewired.outputs["label:0"]] == [3]
    assert "InvalidArgument" in {call.status for call in calls}
    assert recording.call(adds[1].number).outputs == adds[1].outputs
    assert "<iframe sandbox" in recording._repr_html_()


def test_a_cut_recording_warns(work, session_calls):
    (work / "cut").write_bytes(session_calls.read_bytes()[:-40])
    assert not tfreplay.open("cut").complete
    with pytest.warns(UserWarning, match="cut: "):
        list(tfreplay.open("cut"))


def test_record_replay_compare_explain_and_bench(work):
    command = [work.preloaded(), PROGRAMS / "real_differences.py", "log_softmax"]
    recording = tfreplay.record(command, "-odd name.tfreplay", strict=True)
    assert recording.exit_status == 0
    assert tfreplay.replay(recording).check().verdict == "identical"

    result = tfreplay.replay("-odd name.tfreplay", settings=NO_GRAPPLER, rtol={"result:0": 0.1})
    assert (bool(result), result.exit_status, result.verdict) == (False, 1, "diverged")
    assert repr(result).startswith("diverged: ")
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(AssertionError, match="is -inf"):
        result.check()
    result.save_html("page.html")
    with pytest.raises(FileExistsError):
        result.save_html("page.html")

    assert tfreplay.compare(recording, settings=NO_GRAPPLER, base_settings=NO_GRAPPLER)
    found = tfreplay.explain(recording, base_settings=NO_GRAPPLER)
    assert (found.culprit.op, found.cause) == ("Log", "grappler.arithmetic_optimization=off")
    assert tfreplay.bench(recording, rounds=1).median_us > 0


def test_unchecked_work_is_listed_and_can_be_accepted():
    source = ROOT / "tests/fixtures/1/random.tfreplay"
    refused = tfreplay.replay(source)
    (entry,) = refused.unchecked
    assert not refused
    assert (entry.kind, entry.count, entry.accepted) == ("unrecorded-eager-ops", 26, False)
    assert assert_replays(source, accept=entry.kind).unchecked[0].accepted
    assert entry.kind in repr(tfreplay.replay_many(source, [{"accept": [entry.kind]}]).check())


def test_a_result_has_the_scores_the_loss_and_the_file_that_let_it_pass(work):
    source, printed = scored_run("session")
    shutil.copy(source, work.folder)
    (work / "tfreplay.toml").write_text('tolerances."*".atol = 100')
    settings = {f"env.{name}": value for name, value in FAULT.items()}
    outcomes = tfreplay.replay_many("run.tfreplay", settings=settings, load_library=library())
    assert "tfreplay.toml sets --atol '*:100'" in repr(outcomes.check())
    result = outcomes[0].result
    assert result.loss.recorded == printed["losses"] != result.loss.replayed
    assert [(one.rows, one.top_class_changed > 0) for one in result.scores] == [(40, True)]
    assert result.rulings == []

    (work / "tfreplay.toml").unlink()
    failed = tfreplay.compare("run.tfreplay", settings=settings, load_library=library())
    assert not failed.rulings[0].rounding
    assert failed.rulings[0].reason in failed.text
    failed.json["findings"][0]["differences"][0]["ruling"]["difference"] = "inf"
    assert failed.rulings[0].difference == np.inf


def test_a_result_shows_in_a_notebook(work, session_calls, monkeypatch):
    monkeypatch.delenv("TMPDIR")  # Too long a path for Chromium's socket.

    (work / "cell.html").write_text(tfreplay.replay(session_calls)._repr_html_())
    with Browser(work / "profile") as browser:
        browser.open((work / "cell.html").as_uri())
        assert browser.evaluate("document.querySelector('iframe').contentDocument") is None
        (work / "inner.html").write_text(
            browser.evaluate("document.querySelector('iframe').srcdoc")
        )
        browser.open((work / "inner.html").as_uri())
        assert browser.evaluate("document.querySelector('h1').textContent").startswith("identical")


def test_record_tells_a_failed_program_from_a_failed_recording(work):
    failing = ["sh", "-c", f"{work.preloaded()} {PROGRAMS / 'training.py'} small; exit 3"]
    with pytest.raises(tfreplay.Error, match="the program exited 3"):
        tfreplay.record(failing)
    assert tfreplay.open("run.tfreplay").exit_status == 3
    with pytest.raises(tfreplay.Error, match="force=True"):
        tfreplay.record(["true"])
    with pytest.raises(tfreplay.Error, match=r"nothing was recorded|whole run"):
        tfreplay.record(["true"], "empty.tfreplay", strict=True, check=False)


def test_bad_usage_is_an_exception(session_calls):
    with pytest.raises(tfreplay.Error, match="absent"):
        tfreplay.replay("absent")
    with pytest.raises(tfreplay.Error, match="grappler"):
        tfreplay.replay(session_calls, settings={"grapler": False})
    with pytest.raises(tfreplay.Error, match="missing or empty"):
        tfreplay.replay(session_calls, tf="")
    with pytest.raises(TypeError, match="no option setting;"):
        tfreplay.replay(session_calls, setting={})


def test_watch_calls_back_with_values(work):
    work.copy_files_of("export_models.py")
    seen = []
    inputs = {"x": np.float32([[1, 2, 3]])}
    result = tfreplay.watch("frozen.pb", seen.append, inputs=inputs, node="scaled")
    assert [(one.node, one.value.tolist()) for one in seen] == [("head/scaled", [[10, 20, 30]])]
    assert result.tensors == 1
    with pytest.raises(ZeroDivisionError):
        tfreplay.watch("frozen.pb", lambda _: 1 / 0)
    wait_until(lambda: not list(work.scratch.iterdir()))


def test_the_pytest_helper(work, session_calls, log_softmax):
    assert_replays(session_calls, identical=True)
    (work / "recordings").mkdir()
    (work / "test_mine.py").write_text(
        "from tfreplay.testing import regression_test\n"
        "test_all = regression_test('recordings', [{}, {'settings': {'grappler': False}}])\n"
    )
    pytest_there = [python(), "-m", "pytest", "-q", "-p", "no:xdist"]
    assert "no recording" in work.execute(*pytest_there, status=2).stdout
    shutil.copy(log_softmax, work / "recordings/a.tfreplay")
    output = work.execute(*pytest_there, status=1).stdout
    assert "1 failed, 1 passed" in output
    assert "test_all[a.tfreplay --set grappler=off]" in output
    assert "is -inf" in output


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.13", "wheel-2.4"))
def test_tracer_session_and_the_factory(work, tf):
    result = work.run("python_sessions.py", tf=tf)
    assert result.stdout.startswith("output_file_name must be a name without folders")
    assert result.stdout.endswith("done\n")
    assert "a trace was lost" in result.stderr


SETUPS = [{}, {"settings": NO_GRAPPLER}]
VERDICTS = ["identical", "identical", "identical", "diverged"]


def test_replay_many_on_threads(work, session_calls, log_softmax):
    outcomes = tfreplay.replay_many([session_calls, log_softmax], SETUPS)
    assert [one.verdict for one in outcomes] == VERDICTS
    with pytest.raises(AssertionError, match="3 of 4 replays passed"):
        outcomes.check()
    with pytest.raises(tfreplay.Error, match="cannot read absent: No such file"):
        tfreplay.replay_many([session_calls, "absent"])
    (work / "broken.tfreplay").write_text("no recording")
    (broken,) = tfreplay.replay_many(work / "broken.tfreplay")
    assert (broken.ok, broken.verdict) == (False, "unverifiable")


def test_a_python_that_ignores_its_children_still_gets_the_verdict(work, log_softmax):
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert not tfreplay.replay(log_softmax, settings=NO_GRAPPLER).ok
        with pytest.raises(tfreplay.Error, match="exited 7"):
            tfreplay.record(["sh", "-c", "exit 7"], work / "failed.tfreplay")
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_an_empty_list_of_tensorflows_selects_no_default(log_softmax):
    with pytest.raises(ValueError, match="empty list"):
        tfreplay.explain(log_softmax, tf=[])


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    try:
        return [int(child) for path in lists for child in path.read_text().split()]
    except OSError:
        return []


def kill_one_at_work(pids):
    """Kills a worker whose tfreplay has started TensorFlow."""
    busy = wait_until(lambda: [p for p in pids() if any(map(children_of, children_of(p)))])
    os.kill(busy[0], signal.SIGKILL)


def test_work_that_an_executor_loses_is_no_pass(work, session_calls):
    context = multiprocessing.get_context("spawn")
    with (
        concurrent.futures.ProcessPoolExecutor(1, context) as pool,
        concurrent.futures.ThreadPoolExecutor(1) as beside,
    ):
        killed = beside.submit(kill_one_at_work, lambda: list(pool._processes))
        outcomes = tfreplay.replay_many([session_calls] * 2, executor=pool)
        killed.result()
    assert not outcomes
    assert all("the executor lost it" in one.error for one in outcomes)
    wait_until_swept(work)


def wait_until_swept(work):
    wait_until(lambda: not list(work.scratch.glob("tfreplay-*")))


def test_dask_finishes_without_a_lost_worker(work, session_calls, log_softmax):
    from distributed import Client, LocalCluster

    layout = {"n_workers": 2, "threads_per_worker": 1, "local_directory": work / "dask"}
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(**layout, **on_loopback, worker_dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster) as client,
        concurrent.futures.ThreadPoolExecutor(1) as beside,
    ):
        pids = list(client.run(os.getpid).values())
        killed = beside.submit(kill_one_at_work, lambda: pids)
        outcomes = tfreplay.replay_many(
            [session_calls, log_softmax], SETUPS, executor=client.get_executor(), send_files=True
        )
        killed.result()
        assert set(client.run(os.getpid).values()) != set(pids)
    assert [one.verdict for one in outcomes] == VERDICTS
    wait_until_swept(work)


def test_the_rules_beside_a_source_are_sent_with_it(work, log_softmax):
    source = shutil.copy(log_softmax, work.folder)
    (work / "tfreplay.toml").write_text("rtol = 0\natol = 0\n")
    (outcome,) = tfreplay.replay_many(source, send_files=True)
    assert [one["rtol"] for one in outcome.result.settings_files] == [0]


def test_setups_from_a_generator_are_all_replayed(log_softmax):
    setups = ({"settings": {"grappler": on}} for on in (True, False))
    assert [one.ok for one in tfreplay.replay_many(log_softmax, setups)] == [True, False]
    with pytest.raises(tfreplay.Error, match="no setup"):
        tfreplay.replay_many(log_softmax, iter([]))


def test_the_other_commands(work, log_softmax):
    assert tfreplay.diff(log_softmax, log_softmax).graph_differences == []
    checked = tfreplay.check(log_softmax, log_softmax)
    assert (checked.ok, checked.origin, checked.culprit) == (True, None, None)
    tfreplay.convert(log_softmax, "calls.jsonl", "jsonl")
    tfreplay.trace(log_softmax, "trace.json")
    assert (work / "calls.jsonl").stat().st_size > 0 and (work / "trace.json").stat().st_size > 0
    work.run("other_formats.py")
    (doubled,) = tfreplay.run("saved", inputs={"x": np.float32([[1, 2]])}).values()
    assert doubled.tolist() == [[2, 4]]
