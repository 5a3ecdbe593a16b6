"""A disk that is full, failing or slow, at each stage: a clear error, and no false pass."""

import errno
import gzip
import itertools
import resource

import pytest
from harness import PROGRAMS, TFREPLAY, made_once, python

FULL = {"BAD_ERRNO": errno.ENOSPC}
FAILING_ONCE = {"BAD_ERRNO": errno.EIO, "BAD_ONCE": 1}


@pytest.fixture(scope="module")
def made():
    def make(work):
        work.execute("cc", "-shared", "-fPIC", PROGRAMS / "bad_disk.c", "-o", "bad_disk.so")
        work.record("behaviours/table_from_file.py")
        (work / "run.tfreplay.gz").write_bytes(gzip.compress((work / "run.tfreplay").read_bytes()))

    return made_once("bad disk", make)


def with_each_write_spoiled(work, made, fault, *command, status):
    """Yields a result for each of the first writes, and then for ever fewer."""
    for count in itertools.count():
        env = {"LD_PRELOAD": made / "bad_disk.so", "BAD_WRITE": count + int(1.6**count), **fault}
        result = work.tfreplay(*command, env=env, status=(0, status))
        if not (work / "spoiled").exists():
            assert count > 0
            assert result.returncode == 0
            return
        (work / "spoiled").unlink()
        yield result


@pytest.mark.parametrize("fault", [FULL, FAILING_ONCE], ids=["full", "once"])
@pytest.mark.parametrize("kind", ["tfreplay", "stock-log", "jsonl"])
def test_converting_keeps_the_earlier_file(work, made, session_calls, fault, kind):
    (work / "out").write_text("precious")
    command = ["convert", session_calls, "--to", kind, "-o", "out", "--force"]
    for result in with_each_write_spoiled(work, made, fault, *command, status=2):
        assert "cannot write out" in result.stderr
        assert (work / "out").read_text() == "precious"
        assert {path.name for path in work.folder.iterdir()} == {"out", "tmp"}


def test_a_replay_that_cannot_unpack_lay_out_files_or_report_does_not_pass(work, made):
    command = [
        "replay",
        made / "run.tfreplay.gz",
        "--junit",
        "a.xml",
        "--html",
        "a.html",
        "--force",
    ]
    for result in with_each_write_spoiled(work, made, FAILING_ONCE, *command, status=2):
        assert result.returncode == 2
        assert "Input/output error" in result.stderr


@pytest.mark.parametrize(
    "words",
    [
        ["explain", "--base-set", "grappler=off", "-o", "out"],
        ["bench", "--cost-graph", "out"],
        ["trace", "-o", "out"],
    ],
    ids=lambda words: words[0],
)
def test_a_command_whose_disk_fills_up_says_so_and_keeps_the_earlier_file(
    work, made, log_softmax, words
):
    (work / "out").write_text("precious")
    env = {"LD_PRELOAD": made / "bad_disk.so", **FULL}
    result = work.tfreplay(words[0], log_softmax, *words[1:], "--force", env=env, status=2)
    assert "No space left" in result.stderr
    assert (work / "out").read_text() == "precious"
    assert {path.name for path in work.folder.iterdir()} == {"out", "spoiled", "tmp"}


def test_a_watch_that_loses_its_dump_does_not_pass(work, made, log_softmax):
    command = ["watch", log_softmax, "--to", "a.tfdump", "--force"]
    env = {"LD_PRELOAD": made / "bad_disk.so", "BAD_WRITE": 3, **FULL}
    assert "No space left" in work.tfreplay(*command, env=env, status=1).stderr
    assert not work.json("inspect", "a.tfdump")["complete"]


@pytest.mark.parametrize("first", [1, 4])
def test_the_program_runs_on_and_the_recording_says_what_it_lacks(work, made, first):
    env = {"LD_PRELOAD": made / "bad_disk.so", "BAD_WRITE": first, **FULL}
    result = work.record("large_feeds.py", 10, 1_000_000, flags=["--strict"], env=env, status=3)
    assert (result.stdout, "No space left" in result.stderr) == ("done\n", True)
    work.tfreplay("replay", "run.tfreplay", status=(2, 3))


def test_a_slow_disk_loses_nothing(work, made):
    env = {"LD_PRELOAD": made / "bad_disk.so", "BAD_DELAY": 50}
    work.record("large_feeds.py", 30, 1_000_000, flags=["--strict"], env=env)
    assert (work / "spoiled").exists()
    assert work.replay("identical")["tensors"]["compared"] == 30


def test_a_limit_on_file_sizes_is_an_error_and_no_crash(work, session_calls):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    command = ["convert", session_calls, "--to", "jsonl", "-o", "out"]
    assert "cannot write out" in work.refused(*command, preexec_fn=limit)


def test_a_failed_write_through_a_link_keeps_what_it_points_at(work, made, session_calls):
    (work / "real").write_text("precious")
    (work / "link").symlink_to("real")
    command = ["convert", session_calls, "--to", "jsonl", "-o", "link", "--force"]
    work.refused(*command, env={"LD_PRELOAD": made / "bad_disk.so", **FULL})
    assert (work / "real").read_text() == "precious"
    work.tfreplay(*command)
    assert (work / "link").is_symlink()
    assert (work / "real").read_text().startswith("{")


def test_a_verdict_that_cannot_be_printed_is_no_pass(work, session_calls):
    script = '"$0" replay "$1" --tf "$2" >/dev/full'
    work.execute("sh", "-c", script, TFREPLAY, session_calls, python(), status=2)
