"""`diff` pairs calls, variables and nodes by what they do, and says what sets two runs apart."""

from harness import RECORDING, recorded_once


def diff(work, case, status):
    for name, more in (("first", []), ("second", ["other"])):
        work.record("two_runs.py", *case.split(), *more, output=name, flags=["--force"])
    return work.json("diff", "first", "second", status=status)


def across_keras(work, *words, status):
    runs = [recorded_once("upgraded.py", keras, *words) / RECORDING for keras in ("2", "own")]
    return work.json("diff", *runs, status=status)


def test_keras_2_and_3_agree_from_the_same_weights(work):
    report = across_keras(work, "mlp", "given-weights", "in-order", status=0)
    assert report["graph_differences"] == []
    assert report["variables"]["compared"] > 0 and report["tensors"]["compared"] > 24


def test_other_initial_weights_and_another_order(work):
    causes = " ".join(across_keras(work, "mlp", status=1)["causes"])
    assert "initial weights differ" in causes and "another order" in causes


def test_an_added_layer_is_one_change(work):
    (change,) = diff(work, "added_layer", 1)["graph_differences"]
    assert "added" in change["node"] and change["first"] is None


def test_rows_are_paired_across_batch_sizes(work):
    assert diff(work, "rows", 0)["tensors"]["compared"] == 1
    assert any(
        "centre" in cause and "(Mean)" in cause for cause in diff(work, "rows mixed", 1)["causes"]
    )


def test_a_reloaded_model_with_other_inputs(work):
    report = diff(work, "reloaded", 1)
    assert report["causes"][0].startswith("inference gets the same weights, but other inputs")
    assert len(report["feed_differences"]) == 1


def test_a_change_in_a_datasets_function(work):
    changes = diff(work, "resized", 1)["graph_differences"]
    assert [change["what"] for change in changes] == ["attr half_pixel_centers"]


def test_an_initialiser_with_another_seed(work):
    report = diff(work, "other_seed", 1)
    assert "another seed" in report["causes"][0] and "first/kernel" in report["causes"][0]
    assert report["feed_differences"] == []


def test_eager_code_and_the_function_that_replaced_it(work):
    assert diff(work, "traced", 0)["calls"]["paired"] == 1
