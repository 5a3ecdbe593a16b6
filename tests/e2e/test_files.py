"""A replay writes only in its scratch folder, and reads only what it is allowed to."""

import os
import shutil

import pytest
from harness import NEWEST, OLD_PYTHONS, matrix


def record_files(work, tf=NEWEST):
    (work / "data").mkdir()
    (work / "data/in.txt").write_text("hello")
    assert work.record("files.py", tf=tf).stdout == "hello 1\n"
    shutil.rmtree(work / "out")


@pytest.mark.parametrize("tf", matrix(NEWEST, *OLD_PYTHONS))
def test_reads_need_leave_and_writes_stay_inside(work, tf):
    record_files(work, tf)
    report = work.replay("unverifiable", tf=tf)
    assert report["allow_read"] == [str(work / "data")]
    assert len(report["findings"]) == 1
    work.replay("identical", "--allow-read", "data", tf=tf)
    assert not (work / "out").exists()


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
    work.record("file_inputs.py", case)


def test_a_changed_or_vanished_file_is_no_false_alarm(work):
    record_input(work, "after_chdir", "hello")
    work.replay("identical", "--allow-read", "data")
    (work / "data/in.txt").write_text("other")
    assert (
        "in.txt, which has been written to"
        in work.replay("unverifiable", "--allow-read", "data")["first_failure"]["message"]
    )
    (work / "data/in.txt").unlink()
    assert (
        "in.txt, which has gone"
        in work.replay("unverifiable", "--allow-read", "data")["first_failure"]["message"]
    )


def test_a_refusal_that_tensorflow_retries_for_ever(work):
    record_input(work, "lines_ignoring_errors", "hello\n")
    assert work.replay("unverifiable")["allow_read"] == [str(work / "data")]
    work.replay("identical", "--allow-read", "data")


def test_a_race_does_not_excuse_a_new_kind_of_error(work):
    record_input(work, "number_beside_a_race", "12")
    (work / "data/in.txt").write_text("no number")
    os.utime(work / "data/in.txt", (0, 0))  # So the replay takes the error for TensorFlow's own.
    assert (
        "InvalidArgument"
        in work.replay("error-changed", "--allow-read", "data")["first_failure"]["message"]
    )


def test_a_link_does_not_lead_out_of_an_allowed_folder(work):
    record_files(work)
    (work / "secret").mkdir()
    (work / "data/in.txt").rename(work / "secret/in.txt")
    (work / "data/in.txt").symlink_to("../secret/in.txt")
    result = work.tfreplay("replay", "run.tfreplay", "--allow-read", "data", status=3)
    assert f"--allow-read {work / 'secret'}" in result.stdout
