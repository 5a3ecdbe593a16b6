"""Public models and sample programs that others wrote."""

import json

import numpy as np
import pytest
from harness import NEWEST, OLD_PYTHONS, SHARED, environment, matrix, needs_shared

pytestmark = needs_shared
MODELS = SHARED / "models"


def every_model():
    saved = {path.parent for path in MODELS.rglob("saved_model.pb*")}
    patterns = ("*.pb", "*.graphdef", "*.meta", "graph.pbtxt")
    graphs = {path for pattern in patterns for path in MODELS.rglob(pattern)}
    not_graphs = ("saved_model.pb", "fingerprint.pb", "saved_model_config.pb")
    return sorted(saved | {path for path in graphs if path.name not in not_graphs})


def example_flags(work, signature):
    """A made-up string lacks the feature that the half_plus models require."""
    from tensorflow.core.example.example_pb2 import Example

    example = Example()
    for feature in ("x", "x2"):
        example.features.feature[feature].float_list.value.append(1.1)
    np.save(work / "example.npy", np.array([example.SerializeToString()]))
    keys = [
        slot["name"]
        for slot in signature["inputs"]
        if slot["tensor"] == "tf_example:0" or (slot["name"], slot["dtype"]) == ("inputs", "string")
    ]
    return [word for key in keys for word in ("--input", f"{key}=example.npy")]


def choices_for(work, model):
    """The flags of each run that the model offers."""
    if model.parent.name == "arm-kws":
        return [
            ["--input", f"wav_data={model.parent / 'silence.wav'}", "--fetch", "labels_softmax:0"]
        ]
    signatures = work.json("inspect", model)["model"]["signatures"]
    if signatures[0]["name"] is not None:
        return [
            ["--signature", signature["name"], *example_flags(work, signature)]
            for signature in signatures
        ]
    return [[] if signatures[0]["outputs"] else ["--fetch", "w"]]


def test_every_model_gives_what_the_python_api_gives(work):
    jobs, results = [], []
    for model in every_model():
        for flags in choices_for(work, model):
            folder = work / str(len(jobs))
            report = work.json("run", model, *flags, "--outdir", folder, status=(0, 1))
            main = work.json("inspect", model, *flags, "--list")["list"][-1]
            work.tfreplay("inspect", model, *flags, "--calls", main["call"], "--outdir", folder)
            stems = {
                feed["name"]: feed["name"].removesuffix(":0").replace("/", "_").replace(":", "_")
                for feed in main["feeds"]
            }
            raw = {"wav_data:0": str(model.parent / "silence.wav")} if "wav_data:0" in stems else {}
            jobs.append(
                {
                    "model": str(model),
                    "fetches": main["fetches"],
                    "result": str(folder / "reference.npz"),
                    "raw_feeds": raw,
                    "feeds": {
                        name: str(folder / "feeds" / f"{stem}.npy") for name, stem in stems.items()
                    },
                }
            )
            folder.mkdir(exist_ok=True)
            results.append(report)
    (work / "jobs.json").write_text(json.dumps(jobs))
    work.run("model_reference.py", "jobs.json")

    for job, report in zip(jobs, results, strict=True):
        reference = np.load(job["result"])
        if "error" in reference:
            assert report["status"] + "Error" == reference["error"], job
            continue
        assert report["status"] == "OK", (job, report["message"])
        for output, expected in zip(report["outputs"], reference.values(), strict=True):
            np.testing.assert_array_equal(np.load(output["file"]), expected, err_msg=str(job))
    assert {job["model"] for job in jobs} == {str(model) for model in every_model()}
    assert sum(report["status"] == "OK" for report in results) > len(results) * 0.9


@pytest.mark.matrix
def test_no_model_raises_a_false_alarm_between_versions(work):
    # The old version may lack an op. Some graphs run on no version, and one has no seed.
    honest = {"unsupported-graph", "fails-on-both", "unseeded-op"}
    passed, alarms = 0, []
    for model in every_model():
        # A model's other signatures share its graph.
        flags = [*choices_for(work, model)[-1], "--base-tf", environment("conda-1.14")]
        report = work.json("compare", model, *flags, status=(0, 1, 3))
        passed += report["verdict"] in ("identical", "close")
        alarms += [
            f"{model.relative_to(MODELS)}: {finding['code']}: {finding['message']}"
            for finding in report["findings"]
            if finding["code"] not in honest
        ]
    assert not alarms, "\n".join(alarms)
    assert passed > 15


@pytest.mark.parametrize(
    "model", ["tensorflow/half_plus_two_pbtxt", "tf-serving/saved_model_half_plus_two_tf2_cpu"]
)
def test_half_plus_two(work, model):
    np.save(work / "x.npy", [1, 2, 5])
    assert work.json("run", MODELS / model, "--input", "x=x.npy")["outputs"][0]["values"] == [
        2.5,
        3,
        4.5,
    ]


@pytest.mark.parametrize("tf", matrix(NEWEST, *OLD_PYTHONS))
@pytest.mark.parametrize(
    ("program", "least_tensors"),
    [("gp_callables", 100), ("serving_loop", 58), ("cnn_training", 62), ("queue_pipeline", 18)],
)
def test_their_session_programs(work, tf, program, least_tensors):
    if (program, tf) == ("queue_pipeline", "wheel-1.15"):
        pytest.skip("the program fails by itself there: that wheel's NumPy is too new for it")
    report = work.round_trip(SHARED / f"programs/{program}.py", tf=tf)
    assert report["tensors"]["compared"] >= least_tensors


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-2.19"))
@pytest.mark.parametrize("seed", ["keras.utils.set_random_seed(0)", ""], ids=["seeded", "unseeded"])
def test_their_keras_program(work, tf, seed):
    source = (SHARED / "programs/keras_fit.py").read_text()
    assert "keras.utils.set_random_seed(0)" in source
    (work / "fit.py").write_text(source.replace("keras.utils.set_random_seed(0)", seed))
    assert work.round_trip(work / "fit.py", tf=tf)["variables"]["compared"] > 0


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14"))
def test_their_stock_logs(work, tf):
    for program in ("gp_callables.py", "serving_loop.py"):
        work.stock_log(SHARED / "programs" / program, tf=tf)
        work.replay("identical", "--allow-read", work.scratch, source="stock.log", tf=tf)


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14"))
@pytest.mark.parametrize(
    ("program", "reason"), [("cnn_training.py", "no seed"), ("queue_pipeline.py", "Python code")]
)
def test_stock_logs_that_cannot_be_repeated_raise_no_false_alarm(work, tf, program, reason):
    work.stock_log(SHARED / "programs" / program, tf=tf)
    for flags in ([], ["--allow-read", work.scratch]):
        findings = work.replay("unverifiable", *flags, source="stock.log", tf=tf)["findings"]
        assert any(reason in finding["message"] for finding in findings)


def test_seeded_training(work):
    work.record(SHARED / "programs/cnn_training.py", env={"SEED": 1})
    work.replay("identical")
