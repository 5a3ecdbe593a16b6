"""TensorFlow Serving's request logs and warm-up files as sources."""

import pytest
from harness import Workspace

REQUESTS = 6
OUTPUTS = 2 + 2 + 2 + 1 + 3 + 1


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("serving"))
    work.run("serving_logs.py")
    return work


def test_every_kind_of_request_is_held_against_its_response(logs):
    report = logs.replay("identical", source="served/requests.log")
    assert report["tensors"]["compared"] == OUTPUTS
    assert logs.json("inspect", "served/requests.log")["source"] == "prediction-log"


def test_another_model_diverges_in_each_request(logs):
    report = logs.replay("diverged", "--model", "retrained", source="served/requests.log")
    assert report["calls"]["diverged"] == REQUESTS
    assert report["first_failure"]["differences"][0]["worst"]["replayed"] == "6"


def test_a_warm_up_file_has_no_results_so_it_needs_compare(logs):
    warm_up = "served/assets.extra/tf_serving_warmup_requests"
    logs.replay("unverifiable", source=warm_up)
    report = logs.json("compare", warm_up, "--base-set", "grappler=off")
    assert (report["verdict"], report["tensors"]["compared"]) == ("identical", 2)
    assert logs.json("bench", warm_up, "--rounds", 1)["median_us"] > 0


def test_a_cut_log_is_no_pass(logs):
    (logs / "served/cut.log").write_bytes((logs / "served/requests.log").read_bytes()[:-5])
    logs.replay("unverifiable", source="served/cut.log")


def test_a_log_without_its_model_names_the_remedy(logs):
    assert "--model DIR" in logs.refused("replay", "misfit.log")
    assert "has no inn" in logs.refused("replay", "misfit.log", "--model", "served")


def test_a_log_converts_to_a_recording(logs):
    logs.tfreplay("convert", "served/requests.log", "--to", "tfreplay", "-o", "run.tfreplay")
    assert logs.replay("identical", "--allow-read", "served")["tensors"]["compared"] == OUTPUTS


def test_a_gzipped_log_reads_like_a_plain_one(logs):
    report = logs.replay("identical", source="served/requests.log.gz")
    assert report["tensors"]["compared"] == OUTPUTS


def test_each_request_runs_on_the_version_that_answered_it(logs):
    (note,) = logs.replay("identical", "--model", "models/a", source="first.log")["notes"]
    assert "version 1 of a" in note and "models/a/1" in note
    assert logs.replay("identical", source="models/a/002/rollout.log")["tensors"]["compared"] == 8
    logs.replay("identical", source="models/both.log")
    assert "version 1 of b" in logs.tfreplay("inspect", "models/both.log").stdout


def test_another_version_runs_only_if_it_is_named(logs):
    (note,) = logs.replay("diverged", "--model", "models/a/002", source="first.log")["notes"]
    assert "version 1 of a" in note and "models/a/002" in note
    assert "version 7 of a" in logs.refused("replay", "gone.log", "--model", "models")
    assert "for a and for b" in logs.refused("replay", "models/both.log", "--model", "served")
