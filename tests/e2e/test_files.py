"""A replay writes only in its scratch folder, and reads only what is bundled or allowed."""

import contextlib
import os
import shutil
import socket

import pytest
from harness import NEWEST, OLD_PYTHONS, PROGRAMS, matrix, python

UNBUNDLED = ("--bundle-bytes", "0")


def record_files(work, tf=NEWEST, flags=UNBUNDLED):
    (work / "data").mkdir()
    (work / "data/in.txt").write_text("hello")
    assert work.record("files.py", tf=tf, flags=flags).stdout == "hello 1\n"
    shutil.rmtree(work / "out")


@pytest.mark.parametrize("tf", matrix(NEWEST, *OLD_PYTHONS))
def test_reads_need_leave_and_writes_stay_inside(work, tf):
    record_files(work, tf)
    report = work.replay("unverifiable", tf=tf)
    assert report["allow_read"] == [str(work / "data")]
    assert len(report["findings"]) == 1
    work.replay("identical", "--allow-read", "data", tf=tf)
    assert not (work / "out").exists()


@pytest.mark.parametrize("tf", matrix(NEWEST, *OLD_PYTHONS))
def test_bundled_files_come_before_real_ones(work, tf):
    record_files(work, tf, flags=())
    (work / "data/in.txt").write_text("other")
    work.replay("identical", tf=tf)
    work.replay("identical", "--allow-read", ".", tf=tf)
    assert not (work / "out").exists()


def test_inspect_shows_what_would_be_shared(work):
    (work / "private.txt").write_text("Python reads this, and TensorFlow does not")
    program = "import tensorflow as tf; tf.io.read_file('shared.txt'); open('private.txt').read()"
    program += "; tf.io.gfile.GFile('private.txt').read(); tf.io.matching_files('*.txt')"
    (work / "shared.txt").write_text("12345")
    work.record("-c", program)
    files = {file["path"]: file for file in work.json("inspect", "run.tfreplay")["files"]}
    bundled = [(path, file["bytes"]) for path, file in files.items() if file["kind"] == "bundled"]
    assert bundled == [(str(work / "shared.txt"), 5)]
    assert "private.txt" in files[str(work.folder)]["names"]
    assert "shared.txt" in work.tfreplay("inspect", "run.tfreplay").stdout
    assert "private.txt" in work.tfreplay("inspect", "run.tfreplay", "--files").stdout


@pytest.mark.parametrize("source", ["run.tfreplay", "stock.log"])
def test_a_graph_cannot_write_the_users_files(work, source):
    (work / "mine").mkdir()
    (work / "link").symlink_to("mine")
    (work / "file_link").symlink_to("mine/precious.txt")
    url = f"file://{work / 'mine/dump'}"
    if source == "stock.log":
        work.stock_log("reaching_out.py", url)
    else:
        work.record("reaching_out.py", url)
    assert (work / "mine/dump").is_dir()
    shutil.rmtree(work / "mine")
    (work / "mine").mkdir()
    (work / "mine/precious.txt").write_text("mine")

    for flags in ([], ["--allow-read", "."]):
        work.replay("identical", *flags, source=source)
        assert [(path.name, path.read_text()) for path in (work / "mine").iterdir()] == [
            ("precious.txt", "mine")
        ]


def test_a_recorded_debug_server_is_not_contacted(work):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"grpc://127.0.0.1:{server.getsockname()[1]}"
        (work / "mine").mkdir()
        (work / "link").symlink_to("mine")
        # The program waits for a debugger's reply, so its last call is left unfinished.
        recorder = work.start("record", "--", python(), PROGRAMS / "reaching_out.py", url)
        server.settimeout(120)
        server.accept()[0].close()
        recorder.terminate()
        recorder.communicate()
        server.setblocking(False)
        with contextlib.suppress(BlockingIOError):
            while True:
                server.accept()[0].close()

        assert (
            "in the replay it succeeded" in work.replay("unverifiable")["first_failure"]["message"]
        )
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_allowed_folder_is_still_not_written(work):
    record_files(work)
    (work / "out").mkdir()
    (work / "out/copy.txt").write_text("mine")
    work.replay("identical", "--allow-read", ".")
    assert [(path.name, path.read_text()) for path in (work / "out").iterdir()] == [
        ("copy.txt", "mine")
    ]


def record_input(work, case, text):
    (work / "data").mkdir()
    (work / "data/in.txt").write_text(text)
    work.record("file_inputs.py", case, flags=UNBUNDLED)


def test_a_changed_or_vanished_file_is_no_false_alarm(work):
    record_input(work, "after_chdir", "hello")
    work.replay("identical", "--allow-read", "data")
    (work / "data/in.txt").write_text("hello")  # Only its time has changed.
    work.replay("identical", "--allow-read", "data")
    (work / "data/in.txt").write_text("other")
    os.utime(work / "data/in.txt", (0, 0))
    assert (
        "in.txt, which has changed"
        in work.replay("unverifiable", "--allow-read", "data")["first_failure"]["message"]
    )
    (work / "data/in.txt").unlink()
    assert (
        "in.txt, which has gone"
        in work.replay("unverifiable", "--allow-read", "data")["first_failure"]["message"]
    )


def test_a_stock_log_tells_a_changed_file_by_its_time(work):
    (work / "data").mkdir()
    (work / "data/in.txt").write_text("hello")
    work.stock_log("files.py")
    work.replay("identical", "--allow-read", "data", source="stock.log")
    (work / "data/in.txt").write_text("other")
    report = work.replay("unverifiable", "--allow-read", "data", source="stock.log")
    assert "in.txt, which has been written to" in report["first_failure"]["message"]


def test_a_refusal_that_tensorflow_retries_for_ever(work):
    record_input(work, "lines_ignoring_errors", "hello\n")
    assert work.replay("unverifiable")["allow_read"] == [str(work / "data")]
    work.replay("identical", "--allow-read", "data")


def test_a_race_does_not_excuse_a_new_kind_of_error(work):
    (work / "data").mkdir()
    (work / "data/in.txt").write_text("12")
    work.stock_log("file_inputs.py", "number_beside_a_race")
    (work / "data/in.txt").write_text("no number")
    os.utime(work / "data/in.txt", (0, 0))  # So the replay takes the error for TensorFlow's own.
    assert (
        "InvalidArgument"
        in work.replay("error-changed", "--allow-read", "data", source="stock.log")[
            "first_failure"
        ]["message"]
    )


def test_a_link_does_not_lead_out_of_an_allowed_folder(work):
    record_files(work)
    (work / "secret").mkdir()
    (work / "data/in.txt").rename(work / "secret/in.txt")
    (work / "data/in.txt").symlink_to("../secret/in.txt")
    result = work.tfreplay("replay", "run.tfreplay", "--allow-read", "data", status=3)
    assert f"--allow-read {work / 'secret'}" in result.stdout
