"""Patterns in named tolerances, and tfreplay.toml beside the recordings."""

import shutil
import xml.etree.ElementTree as ET

import pytest
from harness import ROOT
from scored_runs import fault_flags, scored_run

LOOSE = 'atol = 100\nthreads = 2\n[tolerances]\n"*/bias" = { atol = 50 }\nabsent = { rtol = 1 }\n'
LOOSE_FLAGS = "--atol 100 --atol '*/bias:50' --rtol absent:1"


def keep(work, folder, source, rules=None):
    (work / folder).mkdir()
    shutil.copy(source, work / folder / "run.tfreplay")
    if rules is not None:
        (work / folder / "tfreplay.toml").write_text(rules)
    return f"{folder}/run.tfreplay"


def failed_tensors(report):
    return {one["tensor"] for finding in report["findings"] for one in finding["differences"]}


@pytest.mark.parametrize(
    ("style", "command"), [("session", "replay"), ("session", "compare"), ("fit", "replay")]
)
def test_a_pattern_takes_variables_by_the_programs_names(work, style, command):
    words = [command, scored_run(style)[0], *fault_flags(), "--atol", 100, "--atol", "*/bias:0"]
    prefix = "sequential/" if style == "fit" else ""
    failed = failed_tensors(work.json(*words, status=(1, 3)))  # A replay may call it drift.
    assert any("last/bias" in name for name in failed)
    assert all("/bias" in name for name in failed)
    exact = ["--atol", f"{prefix}last/bias:100", *["--atol", "*hidden/bias:100"] * bool(prefix)]
    assert work.json(*words, *exact)["verdict"] == "close"


def test_a_pattern_that_matches_nothing_is_a_misspelt_name(work, session_calls):
    for sources in ([session_calls], [session_calls] * 2):
        message = work.refused("replay", *sources, "--atol", "*/bais:1")
        assert "a tolerance is given for */bais, which no call fetches" in message


def test_every_command_obeys_the_file_and_says_so(work):
    source = keep(work, "gate", scored_run("session")[0], LOOSE)
    for command, *more in (
        ["replay", *fault_flags()],
        ["compare", *fault_flags()],
        ["explain", *fault_flags()],
        ["bench", *fault_flags(), "--rounds=1", "--warmup=0"],
        ["diff", scored_run("session", faulty=True)[0]],
    ):
        report = work.json(command, source, *more, "--text=text", "--force")
        assert report["results" if command == "bench" else "verdict"] == "close", command
        (applied,) = report["settings_files"]
        assert (applied["file"], applied["atol"]) == ("gate/tfreplay.toml", 100)
        assert applied["tolerances"]["*/bias"] == {"rtol": None, "atol": 50}
        assert f"applied: gate/tfreplay.toml sets {LOOSE_FLAGS}\n" in (work / "text").read_text()
    report = work.replay("diverged", *fault_flags(), "--atol", 0, source=source)
    assert any("last/bias" in name for name in failed_tensors(report))


def test_each_source_takes_its_own_folders_file(work):
    unchecked = ROOT / "tests/fixtures/1/random.tfreplay"
    keep(work, "all", unchecked, 'accept = ["unrecorded-eager-ops"]')
    keep(work, "all/deeper", unchecked)
    keep(work, "all/tracing", unchecked, "dump_timeline = true")
    report = work.json("replay", "all", "--junit", "junit.xml", status=3)
    assert {one["source"]: (one["verdict"], one["settings_file"]) for one in report["sources"]} == {
        "all/run.tfreplay": ("identical", "all/tfreplay.toml"),
        "all/deeper/run.tfreplay": ("unverifiable", None),
        "all/tracing/run.tfreplay": ("unverifiable", None),
    }
    assert [one["accept"] for one in report["settings_files"]] == [["unrecorded-eager-ops"]]
    assert "all/tfreplay.toml sets" in "".join(ET.parse(work / "junit.xml").getroot().itertext())
    assert "tfreplay.toml" not in work.tfreplay("replay", "all", status=3).stderr


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("atol 1", "correct it as TOML"),
        ("atoll = 1", "atoll is not a setting; did you mean atol?"),
        ("atol = -1", "atol must be a number from 0 up"),
        ("rtol = inf", "rtol must be a number from 0 up"),
        ("atol = true", "atol must be a number from 0 up"),
        ('atol = ["*/bias:1"]', "names go under [tolerances]"),
        ("tolerances = 1", "tolerances must be a table"),
        ("tolerances.loss = 1", "must be a name with its rtol or atol"),
        ("tolerances.loss.tol = 1", "tol is neither rtol nor atol"),
        ("tolerances.accept = []", "move accept above [tolerances]"),
        ('accept = "race"', "accept must be a list"),
        ('accept = ["result-differs"]', "result-differs is not a kind of unchecked work"),
    ],
)
def test_a_mistake_in_the_file_is_refused_with_its_line(work, session_calls, rules, message):
    source = keep(work, "gate", session_calls, f"# Rules.\n{rules}\n")
    refusal = work.refused("replay", source)
    assert "gate/tfreplay.toml, line 2: " in refusal
    assert message in refusal
