"""A replay writes only in its scratch folder, and reads only what it is allowed to."""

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


def test_a_link_does_not_lead_out_of_an_allowed_folder(work):
    record_files(work)
    (work / "secret").mkdir()
    (work / "data/in.txt").rename(work / "secret/in.txt")
    (work / "data/in.txt").symlink_to("../secret/in.txt")
    result = work.tfreplay("replay", "run.tfreplay", "--allow-read", "data", status=3)
    assert f"--allow-read {work / 'secret'}" in result.stdout
