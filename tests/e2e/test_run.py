"""`run` on models of every format, which TensorFlow itself saves."""

import numpy as np
import pytest
from harness import Workspace

NUMBERS = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("modèles à l'essai"))
    workspace.run("export_models.py")
    (workspace / "vocabulary.txt").rename(workspace / "moved.txt")
    return workspace.folder


def values(report):
    return {output["name"]: output["values"] for output in report["outputs"]}


@pytest.mark.parametrize(
    "name", ["versions/7", "versions/7/saved_model.pb", "versions", "text_model"]
)
def test_a_saved_model_with_variables_assets_and_an_init_op(work, models, name):
    np.savez_compressed(work / "inputs.npz", numbers=NUMBERS, words=np.array(["two", "é", "one"]))
    work.tfreplay("run", models / name, "--input", "inputs.npz", "--outdir", "out")
    np.testing.assert_array_equal(np.load(work / "out/scaled.npy"), NUMBERS * 10, strict=True)
    assert np.load(work / "out/ids.npy").tolist() == [2, -1, 1]


@pytest.mark.parametrize(
    "array",
    [
        NUMBERS,
        NUMBERS.astype(">f4"),
        np.asfortranarray(NUMBERS.astype(">f8")),
        NUMBERS.astype(np.int64),
        NUMBERS.astype(np.float16),
    ],
    ids=["plain", "big-endian", "fortran", "integers", "half"],
)
def test_inputs_in_any_byte_order_layout_or_width(work, models, array):
    np.save(work / "x=1.npy", array)
    work.tfreplay("run", models / "frozen.pb", "--input", "x=x=1.npy", "--outdir", "out")
    np.testing.assert_array_equal(np.load(work / "out/head_scaled.npy"), NUMBERS * 10, strict=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_graph_as_editors_save_it(work, models, encoding):
    text = "# a comment\n" + (models / "frozen.pbtxt").read_text()
    (work / "graph.txt").write_text(text, encoding=encoding, newline="\r\n")
    assert values(work.json("run", "graph.txt")) == values(work.json("run", models / "frozen.pb"))


WORDS = "naïve Ā 日本語 😀"
SAYING_THEM = f"""\ufeffnode {{
  name: "words" op: "Const"
  attr {{ key: "dtype" value {{ type: DT_STRING }} }}
  attr {{ key: "value" value {{ tensor {{ dtype: DT_STRING string_val: "{WORDS}" }} }} }}
}}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_text_graph_keeps_words_that_are_not_ascii(work, encoding):
    (work / "graph.txt").write_text(SAYING_THEM, encoding=encoding)
    assert work.json("run", "graph.txt", "--fetch", "words")["outputs"][0]["values"] == [WORDS]


def test_a_utf16_graph_that_is_cut_inside_a_character(work):
    (work / "graph.txt").write_bytes(SAYING_THEM.encode("utf-16-le")[:-1])
    assert "save it as UTF-8" in work.refused("run", "graph.txt")


def test_graphs_with_checkpoints(work, models):
    np.save(work / "x.npy", NUMBERS)
    (work / "elsewhere.meta").write_bytes((models / "checkpoint/model.meta").read_bytes())
    common = ("--input", "x:0=x.npy", "--fetch", "head/scaled:0")
    for model in (
        (models / "unfrozen.pb", "--checkpoint", models / "checkpoint"),
        (models / "unfrozen.pb", "--checkpoint", models / "checkpoint/model.index"),
        (models / "checkpoint/model.meta",),
        ("elsewhere.meta", "--checkpoint", models / "checkpoint/model"),
    ):
        assert values(work.json("run", *model, *common)) == {
            "head/scaled": (NUMBERS * 10).ravel().tolist()
        }
    assert values(work.json("run", models / "unfrozen.pb", "--init", "weight/Assign", *common)) == {
        "head/scaled": [0] * 6
    }
    assert (
        work.json("run", models / "unfrozen.pb", *common, status=1)["status"]
        == "FailedPrecondition"
    )


def test_random_inputs_are_seeded(work, models):
    first, again, other = (
        work.json("run", models / "frozen.pb", "--seed", seed) for seed in (1, 1, 2)
    )
    assert values(first) == values(again) != values(other)
    assert first["random_inputs"] == [
        {"name": "x", "tensor": "x:0", "dtype": "float32", "shape": [1, 3]}
    ]


def test_a_file_is_fed_as_a_string(work, models):
    (work / "clip.bin").write_bytes(b"\x00\xff" * 50 + b"\x00")
    assert values(
        work.json("run", models / "versions", "--input", "words=clip.bin", "--fetch", "sizes")
    ) == {"sizes": [101]}


def test_metadata_and_a_recording_of_the_run(work, models):
    work.tfreplay("run", models / "frozen.pb", "--metadata", "meta.pb", "-o", "run.tfreplay")
    from tensorflow.core.protobuf import config_pb2

    metadata = config_pb2.RunMetadata.FromString((work / "meta.pb").read_bytes())
    assert "head/scaled" in {
        node.node_name for device in metadata.step_stats.dev_stats for node in device.node_stats
    }
    work.replay("identical")


def test_a_model_is_a_source_with_nothing_to_compare(work, models):
    work.replay("unverifiable", source=models / "versions")
    (signature,) = work.json("inspect", models / "versions")["model"]["signatures"]
    assert [(slot["name"], slot["shape"]) for slot in signature["inputs"]] == [
        ("numbers", [-1, 3]),
        ("words", [-1]),
    ]


def test_mistakes_get_the_nearest_name_or_the_remedy(work, models):
    model = models / "versions"
    np.save(work / "x.npy", NUMBERS)
    np.save(work / "objects.npy", np.array([b"a"], dtype=object))
    (work / "short.npy").write_bytes((work / "x.npy").read_bytes()[:-1])
    (work / "graph.pbtxt").write_text('node {\n  name: "a"\n  op "NoOp"\n}')
    assert "did you mean numbers?" in work.refused("run", model, "--input", "nombers=x.npy")
    assert "did you mean head/scaled?" in work.refused("run", model, "--fetch", "head/scald:0")
    assert "did you mean serving_default?" in work.refused(
        "run", model, "--signature", "serving_defualt"
    )
    assert "cannot be converted to string" in work.refused("run", model, "--input", "words=x.npy")
    assert "pickled" in work.refused("run", model, "--input", "words=objects.npy")
    assert "cut short" in work.refused("run", model, "--input", "numbers=short.npy")
    assert "NAME=FILE" in work.refused("run", model, "--input", "x.npy")
    assert "line 3" in work.refused("run", "graph.pbtxt")
    work.tfreplay("run", model, "--outdir", "out")
    assert "--force" in work.refused("run", model, "--outdir", "out")
