"""`check` passes a sound upgrade although no seed is set, and says where any other begins."""

import json
import re
import sys

import pytest
from harness import NEWEST, PROGRAMS, RECORDING, environment, matrix, recorded_once

MODELS = ["mlp", "cnn", "lstm", "attention", "dropouts", "embeddings", "application"]
IN_CI = {"mlp", "cnn"}


def run_of(keras, *words, tf=NEWEST):
    return recorded_once("upgraded.py", keras, *words, tf=tf) / RECORDING


def check(work, old, new, status):
    """From Keras 2 to Keras 3, on one TensorFlow."""
    return work.json("check", run_of("2", *old.split()), run_of("own", *new.split()), status=status)


@pytest.mark.parametrize(
    "model", [pytest.param(one, marks=[] if one in IN_CI else pytest.mark.matrix) for one in MODELS]
)
def test_keras_2_to_3_passes_and_a_changed_layer_is_named(work, model):
    sound = check(work, model, model, 0)
    assert (sound["origin"], sound["coverage"]["unchecked"]) == (None, [])
    assert sound["variables"]["compared"] > 0 and sound["left_to_chance"]
    has_images = model in ("cnn", "application")
    assert any("n/(n - 1)" in note for note in sound["notes"]) == has_images
    report = check(work, model, model + " layer", 1)
    assert report["origin"] == "graph"
    layer = "conv_dw_3_bn" if model == "application" else "block"
    assert report["culprit"]["scope"].split("/")[0] == layer


@pytest.mark.parametrize(
    ("model", "variable"),
    [
        pytest.param("application", "moving_variance", marks=pytest.mark.matrix),
        ("embeddings", "embeddings"),
    ],
)
def test_real_changes_in_keras_3(work, model, variable):
    report = check(work, model + " as-usual", model + " as-usual", 1)
    assert report["origin"] == "graph"
    assert report["first_failure"]["tensor"].endswith(variable)


@pytest.mark.matrix
def test_keras_3_drops_the_same_inputs_at_every_step_of_an_lstm(work):
    assert check(work, "lstm as-usual", "lstm as-usual", 1)["origin"] == "graph"


def test_another_momentum_is_no_correction_of_the_variance(work):
    assert check(work, "cnn", "cnn averaging", 1)["origin"] == "graph"


def test_averages_of_the_weights_are_compared(work):
    """They move no weight until `fit` ends."""
    old = run_of("own", "mlp", "averaged")
    work.json("check", old, run_of("own", "mlp", "averaged", "in-order"))
    report = work.json("check", old, run_of("own", "mlp", "averaged", "decay"), status=1)
    assert "average of a weight" in report["first_failure"]["tensor"]


@pytest.mark.matrix
@pytest.mark.parametrize("model", MODELS)
def test_from_tensorflow_2_15(work, model):
    old = run_of("own", model, tf="text-2.15")
    flags = ["--base-tf", environment("text-2.15")]
    assert work.json("check", old, run_of("own", model), *flags)["coverage"]["unchecked"] == []
    culprit = work.json("check", old, run_of("own", model, "layer"), *flags, status=1)["culprit"]
    assert culprit["scope"].split("/")[0] == ("conv_dw_3_bn" if model == "application" else "block")


@pytest.mark.matrix
def test_each_side_loads_its_own_build_of_a_packages_ops(work):
    old, new = environment("text-2.15"), environment("text-2.19")
    program = (
        "import tensorflow as tf, tensorflow_text as text\n"
        "print(tf.function(text.WhitespaceTokenizer().tokenize)(tf.constant(['a fine film'])))"
    )
    work.record("-c", program, tf="text-2.15")
    refused = work.tfreplay("replay", RECORDING, "--tf", new, status=1).stdout
    assert "--load-package-ops" in refused
    assert set(re.findall(r"_\w+\.so", refused)) == {"_whitespace_tokenizer_v2.so"}
    sides = ["--base-tf", old, "--tf", new]
    report = work.json("compare", RECORDING, *sides, "--load-package-ops")
    assert report["verdict"] == "identical" and report["tensors"]["compared"] > 0
    work.tfreplay("check", *sides, "--", "python", "-c", program)


def test_an_op_that_the_new_graph_leaves_out(work):
    report = check(work, "mlp", "mlp no-activation", 1)
    assert (report["culprit"]["op"], report["culprit"]["scope"]) == ("Relu", "block")
    assert report["culprit_run"] == "old"


@pytest.mark.parametrize(
    ("old", "new", "origin"),
    [
        ("mlp", "mlp momentum", "graph"),
        ("mlp", "mlp rate", "weights"),
        ("mlp", "mlp other-inputs", "inputs"),
        ("mlp given-weights in-order", "mlp given-weights other-weights no-fit", "weights"),
        ("mlp given-weights in-order", "mlp", "weights"),
    ],
)
def test_the_origin(work, old, new, origin):
    assert check(work, old, new, 1)["origin"] == origin


def test_weights_that_cannot_be_paired_are_unchecked(work):
    report = check(work, "mlp", "mlp width", 3)
    assert "unpaired-variable" in [entry["kind"] for entry in report["coverage"]["unchecked"]]


def test_usual_metrics_and_callbacks_raise_no_alarm(work):
    assert check(work, "mlp monitored", "mlp monitored", 0)["coverage"]["unchecked"] == []


def test_an_adapted_layer_is_checked_by_what_it_has_learnt(work):
    check(work, "mlp adapted", "mlp adapted", 0)
    check(work, "mlp adapted", "mlp adapted other-statistics", 1)


def test_an_eager_training_loop(work):
    check(work, "mlp eager", "mlp eager", 0)
    assert check(work, "mlp eager", "mlp eager layer", 1)["origin"] == "graph"


def test_a_program_that_no_longer_runs(work):
    work.record("upgraded.py", "own", "mlp", "crash", status=1)
    report = work.json("check", run_of("2", "mlp"), RECORDING, status=1)
    assert (report["verdict"], report["still_runs"]) == ("error-changed", False)


def test_data_that_differs_in_every_run_decides_nothing(work):
    program = ["python", PROGRAMS / "upgraded.py", "own", "mlp", "no-fit", "unseeded-data"]
    flags = ["--base-tf", sys.prefix, "--tf", sys.prefix, "--keep", "kept", "--html", "page.html"]
    result = work.tfreplay("check", *flags, "--", *program)
    assert result.stdout.startswith("close: ") and "once more" in result.stderr
    recordings = ["kept/old.tfreplay", "kept/new.tfreplay"]
    assert work.json("check", *recordings, status=1)["origin"] == "inputs"
    assert "--force" in work.refused("check", *flags, "--", *program)


@pytest.mark.parametrize(
    ("case", "origin"),
    [
        ("printed", "graph"),
        ("summed", "graph"),
        ("summed_beside_another", "graph"),
        ("summed_under_another_name", "graph"),
        ("no_longer_summed", None),
        ("last_batch_before_the_data_ends", "inputs"),
        ("masked_by_one_function_in_two_layers", "graph"),
        ("masked_in_two_halves", "graph"),
        ("masked_after_a_sessions_loop", "graph"),
        ("walked_at_random", "graph"),
        ("shuffled_and_cut", "graph"),
        ("trained_with_masks_in_a_loop", "graph"),
        ("recurred_on_other_inputs", "graph"),
        ("recurred_on_each_input", "graph"),
        ("not_reset", "graph"),
        ("average_not_reset", "graph"),
        ("half_reset_by_the_update", "graph"),
        ("not_reset_while_training", "graph"),
        ("counted", "graph"),
        ("joined", "graph"),
        ("trained_until_the_data_ends", "graph"),
        ("masked_alike", None),
        ("masked_twice", None),
        ("reshaped", None),
        ("flattened_before_the_call", "graph"),
        ("warmed_up", "inputs"),
        ("flipped", "graph"),
        ("large_ids", "inputs"),
        ("prepared", "inputs"),
        ("reversed_rows", "inputs"),
    ],
)
def test_a_change_that_only_one_value_shows(work, case, origin):
    for name, words in (("old", []), ("same", ["other"]), ("new", ["other", "new"])):
        work.record("small_changes.py", case, *words, output=name)
    work.json("check", "old", "same")
    assert work.json("check", "old", "new", status=(1, 3))["origin"] == origin
    work.json("diff", "old", "new", status=(1, 3))


@pytest.mark.parametrize(
    "case",
    [
        "metric_in_a_step",
        "sums_in_a_step",
        "read_otherwise",
        "eager_metric",
        "eager_accuracy",
        "reversed_predictions",
        "sorted_classes",
        "chosen_column",
        "chosen_columns",
        "sliced_columns",
        "split_columns",
    ],
)
def test_metrics_and_predictions_outside_fit(work, case):
    work.record("custom_loops.py", "2", case, output="old")
    work.record("custom_loops.py", "own", case, output="same")
    work.record("custom_loops.py", "own", case, "new", output="new")
    work.json("check", "old", "same")
    work.json("check", "old", "new", status=1)
    work.json("diff", "old", "same")
    work.json("diff", "old", "new", status=(1, 3))


def test_accumulated_gradients_that_are_all_rounding_raise_no_alarm(work):
    work.record("custom_loops.py", "2", "accumulated_gradients", output="old")
    work.record("custom_loops.py", "own", "accumulated_gradients", output="same")
    work.record("custom_loops.py", "own", "accumulated_gradients", "new", output="new")
    work.json("check", "old", "same")
    work.json("check", "old", "new", status=1)


def test_keras_3_starts_the_averages_of_weights_elsewhere(work):
    work.record("custom_loops.py", "2", "averaged", output="old")
    work.record("custom_loops.py", "own", "averaged", output="new")
    work.json("check", "old", "old")
    assert "average of a weight" in str(work.json("check", "old", "new", status=1)["findings"])


def test_another_steps_per_execution_is_unchecked_and_no_change_of_the_graph(work):
    work.record("custom_loops.py", "own", "steps_at_once", output="old")
    work.record("custom_loops.py", "own", "steps_at_once", "new", output="new")
    assert "steps_per_execution" in str(work.json("check", "old", "new", status=3)["coverage"])
    assert "steps_per_execution" in str(work.json("diff", "old", "new", status=3)["coverage"])


@pytest.mark.parametrize(
    "case",
    [
        "masked_by_one_function",
        "masked_in_a_loop",
        "masked_in_a_sessions_loop",
        "masked_in_a_loop_while_training",
        "noise_drawn_in_a_loop",
        "recurred_twice",
        "recurred_in_a_loop",
    ],
)
def test_what_equal_masks_would_cancel_is_unchecked(work, case):
    work.record("small_changes.py", case, output="old")
    work.record("small_changes.py", case, "new", output="new")
    (unchecked,) = work.json("check", "old", "new", status=3)["coverage"]["unchecked"]
    assert "several times" in unchecked["message"]


@pytest.mark.parametrize(
    ("case", "origin"),
    [
        ("rate_beside_unseeded_weights", "weights"),
        ("warmed_up_by_numpy", "inputs"),
        ("rescaled_beside_unseeded_split", "inputs"),
        ("labels_shuffled_apart", "inputs"),
    ],
)
def test_chance_excuses_only_what_it_changes(work, case, origin):
    command = ["--base-tf", sys.prefix, "--", "python", PROGRAMS / "small_changes.py", case]
    changed = work.tfreplay("check", "--json", *command, "second", status=1)
    assert json.loads(changed.stdout)["origin"] == origin
    work.tfreplay("check", *command)


def test_bad_usage(work):
    assert "after --" in work.refused("check", "one.tfreplay")
    assert "--base-tf" in work.refused("check", "--", "python", "app.py")


@pytest.mark.parametrize("tf", matrix("conda-2.19"))
def test_a_kernel_that_changed(work, tf):
    peak = "tf.math.unsorted_segment_max([1, float('nan'), 2], [0, 0, 0], 1)"
    program = ["python", "-c", f"import tensorflow as tf; print({peak})"]
    result = work.tfreplay("check", "--base-tf", environment(tf), "--", *program, status=1)
    assert "because a kernel did: UnsortedSegmentMax" in result.stdout


@pytest.mark.parametrize("tf", matrix("wheel-2.13"))
def test_a_replay_says_that_it_speaks_for_the_kernels_only(work, tf):
    old = run_of("own", "mlp", "no-fit", tf=tf)
    report = work.json("replay", old)
    assert "keras" in [one["name"] for one in report["setup_differences"]]
    assert any("kernels only" in note and "tfreplay check" in note for note in report["notes"])
    assert work.replay("identical", source=old, tf=tf)["notes"] == []
