"""Many sources at once, and JUnit XML."""

import shutil
import xml.etree.ElementTree as ET

import pytest


@pytest.fixture
def folder(work, session_calls, log_softmax):
    (work / "all/deeper").mkdir(parents=True)
    shutil.copy(session_calls, work / "all/a.tfreplay")
    shutil.copy(log_softmax, work / "all/deeper/b <&> é.tfreplay")
    (work / "all/README.md").write_text("Recordings of the nightly job.\n")
    return work / "all"


def outcomes(report):
    return [source["outcome"] for source in report["sources"]]


def test_a_folder_passes_only_if_each_source_does(work, folder):
    report = work.json("replay", "all", "--jobs", 2)
    assert (report["verdict"], outcomes(report)) == ("identical", ["identical"] * 2)
    assert report["calls"]["total"] == sum(one["calls"]["total"] for one in report["sources"])

    flags = ["--set", "grappler=off", "--jobs", 2, "--junit", "out.xml"]
    report = work.json("replay", "all", *flags, status=1)
    assert (report["verdict"], outcomes(report)) == ("diverged", ["identical", "diverged"])
    assert report["first_failure"]["source"] == "all/deeper/b <&> é.tfreplay"

    suite = next(ET.parse(work / "out.xml").iter("testsuite"))
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["2", "1", "0"]
    passed, failed = suite.iter("testcase")
    assert passed.find("failure") is None
    assert failed.get("name") == "all/deeper/b <&> é.tfreplay"
    assert "result:0[0,0] is -inf" in failed.find("failure").text


def test_a_broken_source_is_never_passed_over(work, folder):
    (folder / "cut.tfreplay").write_bytes((folder / "a.tfreplay").read_bytes()[:-40])
    report = work.json("replay", "all", "-j", 2, "--junit", "out.xml", status=3)
    assert outcomes(report) == ["identical", "unverifiable", "identical"]
    assert len(list(ET.parse(work / "out.xml").iter("error"))) == 1

    (folder / "cut.tfreplay").write_bytes(b"")
    assert outcomes(work.json("replay", "all", "-j", 2, status=2))[1] == "unreadable"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("requests.log", b""),
        ("stock.log", bytes(100)),
        ("large.bin", b"version https://git-lfs.github.com/spec/v1\n"),
        (".nightly/a.tfreplay", b"?"),
    ],
)
def test_what_may_have_been_a_source_fails_its_folder(work, name, content):
    (work / "all/.nightly").mkdir(parents=True)
    (work / "all" / name).write_bytes(content)
    (work / "all/notes.log").write_text("The nightly job began at three.\n")
    assert outcomes(work.json("replay", "all", status=2)) == ["unreadable"]


def test_an_earlier_junit_pass_does_not_outlive_an_error(work, session_calls):
    work.tfreplay("replay", session_calls, "--junit", "out.xml")
    work.refused("replay", "absent.tfreplay", "--junit", "out.xml", "--force")
    assert len(list(ET.parse(work / "out.xml").iter("error"))) == 1


def test_fail_fast_leaves_the_rest_unpassed(work, session_calls, log_softmax):
    flags = ["--set", "grappler=off", "--fail-fast"]
    report = work.json("replay", log_softmax, session_calls, *flags, status=1)
    assert outcomes(report) == ["diverged", "not-reached"]


def test_a_tolerance_needs_an_output_of_its_name_in_one_source(work, folder):
    (folder / "README.md").unlink()  # It would add a warning to the refusal.
    assert outcomes(work.json("replay", "all", "--rtol", "result:0.1")) == ["identical"] * 2
    # An empty library is no TensorFlow, so a replay that began would end in another message.
    (work / "libtensorflow.so").touch()
    message = work.refused("replay", "all", "--rtol", "resutl:0.1", "--tf", "./libtensorflow.so")
    assert "resutl" in message
    assert "result:0" in message


def test_an_empty_folder_is_no_pass(work):
    (work / "empty").mkdir()
    assert "no recording" in work.refused("replay", "empty")


@pytest.mark.parametrize("command", ["replay", "compare", "explain"])
def test_one_source_is_one_case(work, log_softmax, command):
    work.tfreplay(command, log_softmax, "--set", "grappler=off", "--junit", "out.xml", status=1)
    (case,) = ET.parse(work / "out.xml").iter("testcase")
    assert "-inf" in case.find("failure").text


@pytest.mark.parametrize("flag", ["--junit", "--html", "--text"])
def test_a_report_overwrites_nothing(work, session_calls, flag):
    (work / "mine").write_text("precious")
    assert "--force" in work.refused("replay", session_calls, flag, "mine")
    assert "named twice" in work.refused("replay", "mine", flag, "mine", "--force")
    assert "cannot write" in work.refused("replay", session_calls, flag, "absent/out")
    assert (work / "mine").read_text() == "precious"
