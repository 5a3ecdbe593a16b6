"""A changed op is found in a dataset's function, and in a result that is only written."""

import re
import shutil

import pytest
from harness import RECORDING, made_once

PIPELINES = ["unseeded", "unordered", "seeded", "generator", "variable", "python", "nested"]
PIPELINES += ["predicate", "interleaved", "windows", "scanned", "ragged", "files", "failing"]
PIPELINES += ["printed", "reduced", "looped", "built", "saved"]
WRITES = ["printed", "file", "summary", "saved", "text", "eager", "session"]
TABLES = ["vocabulary", "loaded_vocabulary", "session_table", "direct_lookup"]


def library():
    return made_once("planted.so", lambda work: work.op_library("planted_op.c", "p.so")) / "p.so"


def record(work, program, *cases, flags=()):
    def make(maker):
        maker.record(program, path, *cases, flags=flags)

    path = library()
    shutil.copy(made_once((program, cases, flags), make) / RECORDING, work / RECORDING)


def planted(fault=0, planted_id=1):
    settings = ["--set", f"env.PLANTED_ID={planted_id}", "--set", f"env.PLANTED_FAULT={fault}"]
    return ["--load-library", library(), *(settings if fault else [])]


def blamed_functions(report):
    names = " ".join(one["tensor"] for f in report["findings"] for one in f["differences"])
    names += " ".join(finding["description"] or "" for finding in report["findings"])
    return set(re.findall(r"faulty_([a-z]+)", names))


def test_sound_pipelines_pass_with_nothing_unchecked(work):
    record(work, "pipelines.py", *PIPELINES)
    report = work.replay("identical", *planted())
    assert report["coverage"]["unchecked"] == []
    assert report["coverage"]["datasets"]["functions"] >= len(PIPELINES)
    assert report["substituted"]["iterator"] > 0


def test_a_fault_is_found_in_every_kind_of_dataset_function(work):
    record(work, "pipelines.py", *PIPELINES)
    # The function that fails on a NaN now fails on an infinity.
    report = work.replay("error-changed", *planted(0.5))
    assert blamed_functions(report) == set(PIPELINES)
    assert [one["verdict"] for one in report["findings"]].count("error-changed") == 1


def test_a_function_that_cannot_run_by_itself_is_unchecked(work):
    record(work, "pipelines.py", "compiled", "unseeded")
    (unchecked,) = work.replay("unverifiable", *planted())["coverage"]["unchecked"]
    assert (unchecked["kind"], unchecked["count"]) == ("unchecked-dataset-function", 1)


def test_compare_holds_invocations_against_the_base(work):
    record(work, "pipelines.py", "variable", "python")
    assert work.json("compare", RECORDING, *planted())["verdict"] == "identical"
    report = work.json("compare", RECORDING, *planted(0.5), status=1)
    assert blamed_functions(report) == {"variable", "python"}


def test_explain_names_the_op_inside_the_function(work):
    record(work, "pipelines.py", "variable", "python")
    culprit = work.json("explain", RECORDING, *planted(0.5), status=1)["culprit"]
    assert (culprit["op"], culprit["confirmed"]) == ("Planted", True)


@pytest.mark.parametrize("cut", ["convert", "last"])
def test_a_cut_recording_keeps_its_functions(work, cut):
    record(work, "pipelines.py", "plain", flags=("--last", 6) if cut == "last" else ())
    source = RECORDING
    if cut == "convert":
        steps = [call["call"] for call in work.calls() if "IteratorGetNext" in call["targets"]]
        source = "cut.tfreplay"
        calls = f"{steps[5]}-{steps[8]}"
        work.tfreplay("convert", RECORDING, "--to", "tfreplay", "--calls", calls, "-o", source)
    assert work.replay("identical", *planted(), source=source)["substituted"]["iterator"] > 0
    assert blamed_functions(work.replay("diverged", *planted(0.5), source=source)) == {"plain"}


def test_a_range_answers_only_for_the_functions_that_it_needs(work):
    record(work, "pipelines.py", "plain", "unseeded")
    steps = [call["call"] for call in work.calls() if "IteratorGetNext" in call["targets"]]
    report = work.replay("diverged", *planted(0.5), "--calls", f"{steps[-2]}-{steps[-2]}")
    assert "unseeded" in blamed_functions(report)
    report = work.replay("diverged", *planted(0.5), "--calls", f"{steps[3]}-{steps[3]}")
    assert [finding["call"] for finding in report["findings"]] == [steps[3]]


def test_the_sample_is_small_and_elements_that_stood_in_are_not_counted(work):
    record(work, "pipelines.py", "long")
    report = work.replay("identical", *planted())
    sample = report["coverage"]["datasets"]
    assert (sample["functions"], sample["invocations"]) == (1, 12_000)
    assert 900 < sample["checked_invocations"] < 1100
    # Besides the sample, only a few eager ops that set the pipeline up give tensors.
    assert report["substituted"]["iterator"] > 12
    assert 0 <= report["tensors"]["compared"] - sample["checked_invocations"] < 12


@pytest.mark.parametrize(("fault", "verdict"), [(0, "identical"), (1e-6, "close")])
def test_rounding_in_what_is_written_passes(work, fault, verdict):
    record(work, "written.py", *WRITES)
    assert work.replay(verdict, *planted(fault))["coverage"]["unchecked"] == []


def test_a_fault_is_found_in_each_result_that_is_only_written(work):
    record(work, "written.py", *WRITES)
    assert work.replay("diverged", *planted(0.1))["calls"]["diverged"] == len(WRITES)


def test_diff_compares_what_is_only_written(work):
    cases = [*WRITES, "python"]
    for name, fault in (("first", 0), ("rounded", 1e-6), ("wrong", 0.1)):
        variables = {"PLANTED_ID": 1, "PLANTED_FAULT": fault}
        work.record("written.py", library(), *cases, output=name, env=variables)
        shutil.rmtree(work / "saved")
    assert work.json("diff", "first", "first")["verdict"] == "identical"
    assert work.json("diff", "first", "rounded")["verdict"] == "close"
    calls = work.json("diff", "first", "wrong", status=1)["calls"]
    # The clock excuses the one function that prints it.
    assert (calls["diverged"], calls["unverifiable"]) == (len(cases) - 1, 1)
    assert work.json("inspect", "first")["outside_values"]["written"]["count"] > len(cases)


def test_a_checksum_stands_for_what_is_too_large_to_record(work):
    record(work, "large_datasets.py")
    assert work.replay("identical", *planted())["coverage"]["unchecked"] == []
    for planted_id in (1, 2, 3):
        report = work.replay("unverifiable", *planted(0.5, planted_id))
        assert [entry["kind"] for entry in report["coverage"]["unchecked"]] == ["unchecked-write"]


def test_a_fault_is_found_in_what_only_reaches_a_random_dataset(work):
    cases = ["ragged", "sparse", "eager_list", "traced_list", "table", "length", "eager_ragged"]
    cases += ["nested", "one_shot"]
    record(work, "dataset_inputs.py", *cases)
    assert work.replay("close", *planted(1e-6))["coverage"]["unchecked"] == []
    report = work.replay("diverged", *planted(0.5))
    found = [one for one in report["findings"] if one["code"] == "result-differs"]
    assert len(found) == len(cases)
    assert report["coverage"]["unchecked"] == []


@pytest.mark.parametrize("case", TABLES)
def test_a_fixed_table_is_compared_if_a_dataset_function_uses_it(work, case):
    record(work, "dataset_inputs.py", case)
    report = work.replay("identical", *planted())
    assert (report["variables"]["compared"] > 0) == (case != "direct_lookup")


def kinds_unchecked(report):
    return [entry["kind"] for entry in report["coverage"]["unchecked"]]


def test_a_fault_is_found_in_a_fixed_table_behind_a_random_dataset(work):
    record(work, "dataset_inputs.py", "computed_table")
    work.replay("identical", *planted())
    assert "table" in work.replay("diverged", *planted(0.5))["first_failure"]["tensor"]


@pytest.mark.parametrize("case", TABLES)
def test_a_fixed_table_with_no_snapshot_is_unchecked_if_a_dataset_function_uses_it(work, case):
    record(work, "dataset_inputs.py", case, flags=("--variables-every", "0"))
    is_checked = case == "direct_lookup"
    report = work.replay("identical" if is_checked else "unverifiable", *planted())
    assert kinds_unchecked(report) == ([] if is_checked else ["uncompared-state"])


def test_a_kill_does_not_hide_a_fixed_table(work):
    work.record("dataset_inputs.py", library(), "killed_session", status=137)
    assert "uncompared-state" in kinds_unchecked(work.replay("unverifiable", *planted()))
    work.record(
        "dataset_inputs.py", library(), "length", "vocabulary", "killed", output="e", status=137
    )
    report = work.json("replay", "e", *planted())
    assert report["variables"]["compared"] == 2  # Its keys and its values.


@pytest.mark.parametrize("grappler", ["on", "off"])
def test_a_changed_stage_is_not_excused_by_another_with_its_old_inputs(work, grappler):
    record(work, "dataset_inputs.py", "twin_lengths")
    setting = ["--set", f"grappler={grappler}"]
    work.replay("identical", *setting, *planted())
    work.replay("diverged", *setting, *planted(2))


def test_a_fault_is_found_in_a_checkpoint_whose_values_no_variable_keeps(work):
    record(work, "passing_checkpoints.py")
    assert work.replay("close", *planted(1e-6))["coverage"]["unchecked"] == []
    assert work.replay("diverged", *planted(0.5))["calls"]["diverged"] == 3
    for planted_id in (2, 3):
        report = work.replay("unverifiable", *planted(0.5, planted_id))
        assert [entry["kind"] for entry in report["coverage"]["unchecked"]] == ["unchecked-write"]


@pytest.mark.parametrize("planted_id", [5, 6])
def test_a_changed_checkpoint_is_unchecked_if_its_variables_are_overwritten(work, planted_id):
    record(work, "passing_checkpoints.py")
    report = work.replay("unverifiable", *planted(0.5, planted_id))
    assert kinds_unchecked(report) == ["uncompared-state"]


def test_a_variable_that_a_map_updates_is_given_to_the_code_that_uses_it(work):
    record(work, "shared_state.py", "counter", "generator", "metric")
    assert work.replay("identical", *planted())["coverage"]["unchecked"] == []
    assert work.replay("diverged", *planted(0.5))["calls"]["diverged"] == 0


@pytest.mark.parametrize("case", ["table", "session"])
def test_other_state_that_a_map_updates_raises_no_alarm(work, case):
    record(work, "shared_state.py", case)
    assert "dataset-timing" in kinds_unchecked(work.replay("unverifiable", *planted()))


@pytest.mark.parametrize("case", ["read_by_map", "one_shot_training"])
def test_a_variable_that_no_map_updates_is_held_to_account(work, case):
    record(work, "shared_state.py", case)
    work.replay("identical", *planted())
    work.replay("diverged", *planted(0.5))


def test_a_given_value_hides_no_update(work):
    record(work, "shared_state.py", "read_by_map", flags=("--variables-every", "0"))
    work.replay("diverged", *planted(0.5))


def test_a_dozen_images_are_all_in_the_sample(work):
    record(work, "shared_state.py", "images")
    sample = work.replay("identical", *planted())["coverage"]["datasets"]
    assert sample["checked_invocations"] == sample["invocations"] == 12


def test_rounding_in_a_large_checkpoint_of_trained_variables_passes(work):
    record(work, "passing_checkpoints.py")
    assert work.replay("close", *planted(1e-6, 4))["coverage"]["unchecked"] == []
    assert work.json("diff", RECORDING, RECORDING)["verdict"] == "identical"


def test_the_headline_names_a_function_that_alone_differs(work):
    record(work, "pipelines.py", "imputed", "rooted")
    text = work.tfreplay("replay", RECORDING, *planted(0.5), status=1).stdout
    assert re.match(r"diverged: the dataset function \w+faulty_rooted\w*; \d+ calls", text)
    assert work.json("inspect", RECORDING)["outside_values"]["dataset_function"]["count"] > 12


def test_a_nan_that_recorded_elements_hide_is_no_pass(work):
    record(work, "pipelines.py", "imputed", "rooted")
    work.tfreplay("explain", RECORDING, "--nan", *planted())
    report = work.json("explain", RECORDING, "--nan", *planted(-0.5), status=1)
    assert (report["culprit"]["op"], report["culprit"]["confirmed"]) == ("Sqrt", True)
    assert "faulty_rooted" in report["nan"]["first_seen"]
