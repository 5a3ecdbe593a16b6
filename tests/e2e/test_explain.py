"""`explain` names the op and the setting behind a difference."""

import numpy as np
import pytest
from harness import NEWEST, PROGRAMS, environment, matrix

GRAPPLER = ["--base-set", "grappler=off"]
ONEDNN = ["--set", "onednn=on", "--base-set", "onednn=off"]
BY_SETTING = {
    "log_softmax": (GRAPPLER, "Log", "grappler.arithmetic_optimization=off"),
    "cancellation": (GRAPPLER, "Add", "grappler.constant_folding=off"),
    "conv_on_nan": (ONEDNN, "Relu", "onednn=off"),
}


def explain(work, *flags, source="run.tfreplay", status=1):
    return work.json("explain", source, *flags, status=status)


def assert_found(report, op, style):
    culprit = report["culprit"]
    assert culprit["op"].startswith(op), culprit
    assert all("fault/" in name for name in culprit["covers"]), culprit
    assert culprit["node"] in culprit["covers"]
    assert culprit["iteration"] == (2 if style.endswith("loop") else None)
    assert culprit["confirmed"]
    assert report["taps_changed_nothing"]


@pytest.mark.parametrize("style", ["session", "session_loop", "function_loop", "keras"])
def test_buried_differences_between_settings(work, style):
    work.record("buried.py", style, *BY_SETTING)
    calls = [0]
    for case, (flags, op, cause) in BY_SETTING.items():
        report = explain(work, *flags, "--calls", f"{calls[-1] + 1}-", "-o", case)
        assert_found(report, op, style)
        assert report["cause"] == cause
        assert report["small_recording"]["nodes"] <= 8
        calls.append(report["culprit"]["call"])
    if style == "session":
        assert calls[1:] == [run for run, _ in work.last_runs()]
        assert all(one["nodes"] > 200 for one in work.json("inspect", "run.tfreplay")["sessions"])


def test_a_buried_difference_in_a_training_step(work):
    work.record("buried.py", "keras_fit", "cancellation")
    report = explain(work, *GRAPPLER)
    assert_found(report, "Add", "keras_fit")
    assert report["cause"] == "grappler.constant_folding=off"


@pytest.mark.matrix
@pytest.mark.parametrize("style", ["session", "session_loop"])
def test_buried_differences_between_versions(work, style):
    cases = {"cholesky": "Cholesky", "max_of_nan": "Max", "integer_mean": "Mean"}
    work.record("buried.py", style, *cases, tf="conda-1.14")
    for (case, op), (run, calls) in zip(cases.items(), work.last_runs(), strict=True):
        report = explain(work, "--base-tf", environment("conda-1.14"), *calls)
        assert_found(report, op, style)
        assert (report["culprit"]["call"], report["cause"]) == (run, None)
        assert report["verdict"] == ("error-changed" if case == "cholesky" else "diverged")


@pytest.mark.matrix
def test_the_first_version_that_differs(work):
    work.record("real_differences.py", "cholesky", tf="conda-1.14")
    versions = [NEWEST, "conda-1.14", "conda-2.19", "wheel-1.15"]
    report = explain(work, *[word for name in versions for word in ("--tf", environment(name))])
    assert report["agreeing_versions"] == ["1.14.0", "1.15.0"]
    assert report["first_differing_version"] == "2.19.1"
    assert "InvalidArgument" in report["culprit"]["endings"]["base"]


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.4", "conda-1.14"))
def test_the_answer_in_words(work, tf):
    work.copy_recording("real_differences.py", "log_softmax", tf=tf)
    flags = ["--tf", environment(tf), *GRAPPLER, "-o", "small.tfreplay"]
    text = work.tfreplay("explain", "run.tfreplay", *flags, status=1).stdout
    assert "diverges at Log (Log, fused with Softmax)" in text
    assert "output[0,0] is -200, and -inf on the base" in text
    assert "this setup is exact, and the base differs in a NaN or an infinity" in text
    assert "cause: it goes away with --set grappler.arithmetic_optimization=off" in text
    work.replay("diverged", source="small.tfreplay", tf=tf)
    work.replay("identical", "--set", "grappler=off", source="small.tfreplay", tf=tf)
    assert "--force" in work.refused("explain", "run.tfreplay", *flags)


def test_the_setting_may_be_the_bases(work):
    work.copy_recording("real_differences.py", "cancellation")
    report = explain(work, "--set", "grappler=off")
    assert report["cause_changes"] == [
        {"key": "grappler.constant_folding", "value": "off", "side": "base"}
    ]
    assert report["culprit"]["float64_error"] == {"setup": 1, "base": 0}


def test_the_script_stands_alone(work):
    work.copy_recording("real_differences.py", "log_softmax")
    explain(work, *GRAPPLER, "--script", "bug report")
    (work / "run.tfreplay").unlink()
    assert np.load(work / "bug report/fed.npy").tolist() == [[0, 200]]
    for arguments, value in [([], "-200."), (["base"], "-inf")]:
        lines = work.run(work / "bug report/reproduce.py", *arguments).stdout.splitlines()
        assert value in lines[-1]


def test_nothing_to_explain(work):
    work.record("real_differences.py", "max_of_nan")
    report = explain(work, *GRAPPLER, "-o", "small.tfreplay", status=0)
    assert (report["culprit"], report["cause"]) == (None, None)
    assert not (work / "small.tfreplay").exists()
    assert "one setup" in work.refused("explain", "run.tfreplay", "--nan", *GRAPPLER)


def test_a_cause_is_told_from_what_it_leads_to(work):
    cases = ["amplified", "other_branch", "other_trip_count", "failed_assertion"]
    cases += [
        "handed_to_python",
        "masked_decoy",
        "sliced_decoy",
        "constant_branch",
        "loop_gradient",
    ]
    work.record("consequences.py", *cases)
    for case, (_, calls) in zip(cases, work.last_runs(), strict=True):
        report = explain(work, *GRAPPLER, *calls)
        node = "while/rounded" if case == "loop_gradient" else "rounded"
        assert (report["culprit"]["node"], report["culprit"]["confirmed"]) == (node, True), case
        assert report["cause"] == "grappler.constant_folding=off"
        assert (report["culprit"]["amplifier"] is not None) == (case == "amplified")


def test_an_xla_cluster_is_opaque(work):
    work.record("consequences.py", "clustered")
    flags = ["--set", "xla=on", "--set", "grappler=off", *GRAPPLER]
    report = explain(work, *flags)
    assert report["culprit"]["opaque"]
    assert report["culprit"]["node"].startswith("cluster_")
    assert "rounded" in report["culprit"]["covers"]
    assert report["cause"] == "xla=off"


def test_the_source_line_of_a_saved_model(work):
    program = PROGRAMS / "consequences.py"
    work.copy_files_of(program.name, "saved_with_lines")
    np.save(work / "x.npy", np.float32([[0, 200]]))
    report = explain(work, "--input", "x=x.npy", *GRAPPLER, source="model")
    line = next(
        i for i, text in enumerate(program.read_text().splitlines(), 1) if "# This line." in text
    )
    assert report["culprit"]["source"] == f"{program}:{line}"
