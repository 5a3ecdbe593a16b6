"""Converted models, on the real ONNX Runtime and LiteRT."""

import json
import os
import re
import shlex
import shutil

import numpy as np
import pytest
from harness import (
    RECORDING,
    TFREPLAY,
    environment,
    matrix,
    package_of,
    python,
    recorded_once,
    run_once,
)

CASES = ["floor_division", "missing_op", "nearest_pixel", "shared_scale", "saturated"]
SEEDS = int(os.environ.get("TFREPLAY_SEEDS", "12"))


def case(name):
    """The folder of one of conversions.py's cases."""
    return (
        run_once("conversions.py", *CASES, "sound_forms", "other_model", "flattened", "square")
        / name
    )


def words_for(folder, file=None):
    file = file or next(folder.glob("model.*"))
    return [folder / "saved_model", "--input", f"x={folder / 'x.npy'}", "--converted", file]


def served(name):
    return run_once("served_model.py", "convert") / name


def traffic(way):
    return recorded_once("served_model.py", way) / RECORDING


def edited_onnx(work, name, edit, **options):
    import onnx

    model = onnx.load(case(name) / "model.onnx")
    edit(model)
    onnx.save(model, work / "edited.onnx", **options)
    return words_for(case(name), "edited.onnx")


@pytest.mark.parametrize(
    ("name", "verdict", "node", "op", "blame", "converted_op"),
    [
        ("floor_division", "diverged", "bucket", "FloorDiv", "converter", "Div"),
        ("missing_op", "incompatible", "Gelu/Erfc", "Erfc", "unsupported", "Erfc"),
        (
            "nearest_pixel",
            "diverged",
            "small/ResizeNearestNeighbor",
            "ResizeNearestNeighbor",
            "converter",
            "Resize",
        ),
        ("shared_scale", "diverged", "offer", "ConcatV2", "precision", "CONCATENATION"),
        ("saturated", "diverged", "serving_default_x", "Placeholder", "precision", "QUANTIZE"),
    ],
)
def test_a_fault_is_named_and_its_mended_twin_passes(
    work, name, verdict, node, op, blame, converted_op
):
    found = work.json("explain", *words_for(case(name)), status=1)
    culprit = found["culprit"]
    assert (found["verdict"], culprit["node"], culprit["op"]) == (verdict, node, op)
    assert culprit["converted"]["blame"] == blame
    assert converted_op in [one["op"] for one in culprit["converted"]["nodes"]]
    assert found["taps_changed_nothing"] in (True, None)
    assert work.json("replay", *words_for(case(f"{name}_mended")))["verdict"] == "close"


@pytest.mark.parametrize("form", ["onnx", "lite"])
@pytest.mark.parametrize(
    ("name", "node", "blame"), [("stale", "second", "weights"), ("left_out", "gate", "left-out")]
)
def test_other_weights_and_a_lost_op_are_told_apart(work, form, name, node, blame):
    culprit = work.json("explain", *words_for(case(f"{name}_{form}")), status=1)["culprit"]
    assert (culprit["node"], culprit["converted"]["blame"]) == (node, blame)


def test_all_culprits_and_a_small_recording(work):
    words = words_for(case("missing_op"))
    found = work.json("explain", *words, "--all", "-o", "small.tfreplay", status=1)
    assert [one["node"] for one in found["culprits"]] == ["Gelu/Erfc", "Gelu_1/Erfc"]
    assert found["all_found"]
    again = work.json("explain", "small.tfreplay", *words[-2:], status=1)
    assert again["culprit"]["node"] == "Gelu/Erfc"
    assert work.replay("identical", source="small.tfreplay")


def test_the_runtimes_optimiser_is_blamed_for_its_own_fault(work):
    words = words_for(run_once("conversions.py", "integer_fusion") / "integer_fusion")
    found = work.json("explain", *words, status=1)
    assert (found["cause"], found["culprit"]["converted"]["blame"]) == (
        "optimization=off",
        "runtime",
    )
    assert {"is_one", "kept"} == set(found["culprit"]["covers"])
    assert work.json("replay", *words, "--set", "optimization=off")["first_failure"] is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("channels_first", {"channels_first"}),
        ("one_row", set()),
        ("three_rows", set()),
        ("half", set()),
        ("integer_ports", {"quantized"}),
    ],
)
def test_inputs_are_fitted_to_the_file(work, name, expected):
    converted = work.json("compare", *words_for(case(name)))["converted"]
    assert {key for key, value in converted["ports"][0].items() if value is True} == expected
    assert converted["fixed_batch"] == {"one_row": 1, "three_rows": 3, "integer_ports": 1}.get(name)
    assert converted["precision"] == {"half": "half", "integer_ports": "quantized"}.get(
        name, "full"
    )


def test_ratios_are_those_of_the_real_interpreter_and_limits_move(work):
    folder = case("shared_scale")
    script = """if True:
        import sys, numpy as np, tensorflow as tf
        from ai_edge_litert.interpreter import Interpreter
        x = np.load(sys.argv[1] + "/x.npy")
        model = tf.saved_model.load(sys.argv[1] + "/saved_model")
        (want,) = model.signatures["serving_default"](x=x).values()
        (got,) = Interpreter(sys.argv[1] + "/model.tflite").get_signature_runner()(x=x).values()
        print((10 * np.log10(np.square(want).sum(0) / np.square(want - got).sum(0))).tolist())"""
    expected = json.loads(work.run("-c", script, folder).stdout)
    (output,) = work.json("replay", *words_for(folder), status=1)["converted"]["outputs"]
    assert output["snr_by_channel"] == pytest.approx(expected, abs=0.01)
    assert output["snr"] > 40 and output["state"] == "too-noisy"

    sound = words_for(case("saturated_mended"))
    work.tfreplay("replay", *sound, "--min-snr", 60, status=1)
    work.tfreplay("replay", *sound, "--rtol", 1e-4, status=1)
    work.tfreplay("replay", *sound, "--atol", 0.1)
    faulty = [*words_for(case("saturated")), "--min-snr", 0]
    (output,) = work.json("replay", *faulty, status=1)["converted"]["outputs"]
    assert output["state"] == "changes-decisions"
    work.tfreplay("replay", *faulty, "--max-changed", 0.9)


def test_a_trained_int8_cnn_raises_no_alarm(work):
    words = words_for(run_once("trained_cnn.py"), run_once("trained_cnn.py") / "int8.tflite")
    converted = work.json("explain", *words)["converted"]
    assert converted["outputs"][0]["decisions"] == 300
    assert {"Conv2D", "DepthwiseConv2dNative", "MatMul"} <= {
        one["op"] for one in converted["layers"]
    }
    assert all(one["own_snr"] > 25 for one in converted["layers"])


def test_one_row_cannot_vouch_for_a_channel_that_is_lost(work):
    np.save(work / "row.npy", np.load(case("shared_scale") / "x.npy")[:1])
    words = words_for(case("shared_scale"))
    report = work.json("replay", *words[:2], "x=row.npy", *words[3:], status=3)
    assert report["first_failure"]["code"] == "too-few-inputs"


def test_the_table_separates_own_noise_from_inherited(work):
    converted = work.json("explain", *words_for(case("saturated")), status=1)["converted"]
    first, *_, last = converted["layers"]
    x = np.load(case("saturated") / "x.npy")
    low, high = first["saturation"]["range"]
    assert first["saturation"]["share"] == pytest.approx(np.mean((x < low) | (x > high)), abs=0.01)
    assert last["op"] == "Softmax" and last["own_snr"] > 30 and last["snr"] < 10
    assert converted["keep_in_float"] == ["serving_default_x"]
    sound = work.json("explain", *words_for(case("saturated_mended")))["converted"]
    assert len(sound["layers"]) == len(converted["layers"]) and not sound["keep_in_float"]


@pytest.mark.parametrize(("way", "calls"), [("predict", 3), ("function", 3), ("eager", 3)])
@pytest.mark.parametrize("file", ["model.onnx", "model.tflite"])
def test_a_recording_is_checked_with_its_last_weights(work, way, calls, file):
    names = ["--map", "input_0=left", "--map", "input_1=right"] * (way == "predict")
    names += ["--accept", "unpaired-call"] * (way == "eager")  # It cannot show a swap.
    report = work.json("replay", traffic(way), "--converted", served(file), *names)
    assert (report["calls"]["total"], report["tensors"]["compared"]) == (calls, 2 * calls)
    reasons = {one["reason"] for one in report["converted"]["passed_over"]}
    assert {"it trains", "its weights changed afterwards"} <= reasons
    assert ("it runs another model" in reasons) == (way == "predict")


def test_a_file_with_earlier_weights_fails_and_is_explained_in_the_users_terms(work):
    words = [traffic("function"), "--converted", served("untrained.onnx")]
    culprit = work.json("explain", *words, status=1)["culprit"]
    assert culprit["converted"]["blame"] == "weights"
    assert "hidden" in culprit["scope"] and "served_model.py:" in culprit["source"]
    work.tfreplay("compare", traffic("predict"), *words[1:], status=1)


@pytest.mark.parametrize("way", ["function", "eager"])
def test_a_file_without_its_variables(work, way):
    culprit = work.json(
        "explain", traffic(way), "--converted", served("unfrozen.tflite"), status=1
    )["culprit"]
    assert (culprit["op"], culprit["converted"]["blame"]) == ("ReadVariableOp", "unset-variable")


def test_calls_that_the_file_may_not_stand_for_are_no_pass(work):
    doubtful = work.json("replay", traffic("scaled"), "--converted", served("model.onnx"), status=3)
    assert doubtful["first_failure"]["code"] == "unpaired-call"
    words = [traffic("predict"), "--converted", case("nearest_pixel") / "model.onnx"]
    assert work.json("replay", *words, status=3)["first_failure"]["code"] == "unmatched-model"
    assert work.json("explain", *words, status=3)["result"] == "not-located"
    assert "nothing to time" in work.refused("bench", *words)


def test_weights_that_change_after_the_last_call_leave_it_open(work):
    words = ["replay", traffic("trained_on"), "--converted", served("model.onnx")]
    assert "no call shows the last" in work.json(*words, status=3)["first_failure"]["message"]
    last = max(
        one["call"]
        for one in work.calls(words[1])
        if "serve" in json.dumps(one) and one["kind"] == "Execute"
    )
    work.tfreplay(*words, "--calls", f"1-{last}")


def test_swapped_outputs_are_no_pass(work):
    import onnx

    model = onnx.load(served("model.onnx"))
    first, second = (one.name for one in model.graph.output)
    for node in model.graph.node:
        node.output[0] = {first: second, second: first}.get(node.output[0], node.output[0])
    onnx.save(model, work / "swapped.onnx")
    words = ["replay", traffic("renamed"), "--converted"]
    work.tfreplay(*words, served("model.onnx"))
    assert "swapped" in work.json(*words, "swapped.onnx", status=3)["first_failure"]["message"]
    work.tfreplay(*words, "swapped.onnx", "--map", f"output_0={first}", status=1)
    work.tfreplay(*words, "swapped.onnx", "--map", f"output_0={second}")


def test_swapped_inputs_of_predict_and_of_eager_code_are_no_pass(work):
    import onnx

    model = onnx.load(served("model.onnx"))
    for node in model.graph.node:
        node.input[:] = [{"left": "right", "right": "left"}.get(one, one) for one in node.input]
    onnx.save(model, work / "swapped.onnx")
    eager = work.json("replay", traffic("eager"), "--converted", "swapped.onnx", status=3)
    (unchecked,) = eager["coverage"]["unchecked"]
    assert "swapped" in unchecked["message"]
    words = ["replay", traffic("predict"), "--converted", "swapped.onnx"]
    finding = work.json(*words, status=3)["first_failure"]
    assert "swapped" in finding["message"]
    work.tfreplay(*words[:-1], served("model.tflite"), status=3)
    work.tfreplay(*words, *shlex.split(finding["remedy"].partition(", add ")[2]))
    work.tfreplay(*words, "--map", "input_0=left", "--map", "input_1=right", status=1)


def test_a_program_that_died_after_its_warm_up_is_no_pass(work):
    script = """if True:
        import sys, numpy as np, tensorflow as tf
        pick = tf.function(lambda i: 2 * tf.gather([1.0, 2.0], i))
        if sys.argv[1] == "convert":
            import tf2onnx
            specs = [tf.TensorSpec([None], tf.int32)]
            tf2onnx.convert.from_function(pick, specs, output_path="pick.onnx")
        pick(np.int32([0, 1]))
        try:
            pick(np.int32([5, 1]))
        except tf.errors.InvalidArgumentError:
            sys.exit(sys.argv[1] == "die")"""
    work.run("-c", script, "convert")
    work.record("-c", script, "die", status=1)
    report = work.json("replay", RECORDING, "--converted", "pick.onnx", status=3)
    assert report["first_failure"]["code"] == "program-failed"
    work.record("-c", script, "cope", output="coped.tfreplay")
    work.tfreplay("replay", "coped.tfreplay", "--converted", "pick.onnx")


def test_a_model_that_only_moves_tensors_is_judged_on_every_trace(work):
    script = """if True:
        import sys, numpy as np, tensorflow as tf
        flip = tf.function(lambda x: tf.transpose(x, (1, 0) if x.shape[0] != 3 else (0, 1)))
        if sys.argv[1] == "convert":
            import tf2onnx
            tf2onnx.convert.from_function(flip, [tf.TensorSpec([None, None])], output_path="f.onnx")
        for size in map(int, sys.argv[2:]):
            flip(np.arange(size * size, dtype="f").reshape(size, size))"""
    work.run("-c", script, "convert")
    for size, status in ((4, 0), (3, (1, 3))):
        work.record("-c", script, "run", 2, size, output=f"{size}.tfreplay")
        work.tfreplay("replay", f"{size}.tfreplay", "--converted", "f.onnx", status=status)


def test_a_square_output_is_not_transposed_to_fit(work):
    work.tfreplay("replay", *words_for(case("square")), status=1)


def test_a_retrace_on_which_the_file_fails_is_no_pass(work):
    script = """if True:
        import sys, numpy as np, tensorflow as tf
        pick = tf.function(lambda i: 2 * tf.gather(tf.concat([[1.0, 2.0], [3.0]], 0), i))
        if sys.argv[1:]:
            import tf2onnx
            short = tf.function(lambda i: 2 * tf.gather([1.0, 2.0], i))
            specs = [tf.TensorSpec([None], tf.int32)]
            tf2onnx.convert.from_function(short, specs, output_path="short.onnx")
        pick(np.int32([0, 1, 1])), pick(np.int32([2]))"""
    work.run("-c", script, "convert")
    work.record("-c", script)
    report = work.json("replay", RECORDING, "--converted", "short.onnx", status=3)
    assert "fails on its inputs" in report["first_failure"]["message"]


def test_an_unused_half_precision_constant_relaxes_nothing(work):
    import onnx

    unused = onnx.numpy_helper.from_array(np.float16([1]), "unused")
    words = edited_onnx(work, "stale_onnx", lambda model: model.graph.initializer.append(unused))
    assert work.json("replay", *words, status=1)["converted"]["precision"] == "full"


@pytest.mark.parametrize("held_as", ["variable", "constant", "captured"])
def test_quantised_weights_that_are_only_near_are_no_pass(work, held_as):
    files = run_once("nudged_weights.py", "convert")
    words = ["replay", recorded_once("nudged_weights.py", held_as) / RECORDING, "--converted"]
    work.tfreplay(*words, files / "same.tflite")
    assert (
        work.json(*words, files / "nearby.tflite", status=3)["first_failure"]["code"]
        == "unpaired-variable"
    )


@pytest.mark.parametrize("name", ["flattened", "flattened_head"])
def test_outputs_that_litert_sizes_during_the_run(work, name):
    assert work.json("replay", *words_for(case(name)))["tensors"]["compared"] == 1


@pytest.mark.parametrize("runtimes", matrix("wheel-newest", "runtimes-old"))
def test_a_fused_lstm_starts_each_call_afresh(work, runtimes):
    words = [recorded_once("fused_lstm.py") / RECORDING, "--runtime", environment(runtimes)]
    report = work.json(
        "replay", *words, "--converted", run_once("fused_lstm.py", "convert") / "lstm.tflite"
    )
    assert report["calls"]["total"] == 3 and "keeps a state" in report["notes"][0]


def test_map_overrules_values(work):
    words = ["replay", traffic("function"), "--converted", served("model.onnx")]
    ports = work.json(*words)["converted"]["ports"]
    assert [port["matched_by"] for port in ports[:2]] == ["signature"] * 2
    work.tfreplay(*words, "--map", "left=right", "--map", "right=left", status=1)
    assert "did you mean left" in work.refused(*words, "--map", "lft=left")
    assert "no input or output up" in work.refused(*words, "--map", "left=up")


def test_a_sessions_runs_and_an_output_that_the_file_lacks(work):
    files = run_once("session_model.py", "convert")
    words = ["replay", recorded_once("session_model.py") / RECORDING, "--converted"]
    assert work.json(*words, files / "session.onnx")["tensors"]["compared"] == 6
    report = work.json(*words, files / "logits.onnx", status=3)
    assert "best:0" in report["first_failure"]["message"]
    work.tfreplay(*words, files / "logits.onnx", "--accept", "unpaired-output")


def test_a_serving_log(work):
    script = """if True:
        import sys, numpy as np, tensorflow as tf
        from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog
        with tf.io.TFRecordWriter("requests") as writer:
            for row in np.load(sys.argv[1]):
                entry = PredictionLog()
                entry.predict_log.request.inputs["x"].CopyFrom(tf.make_tensor_proto(row[None]))
                writer.write(entry.SerializeToString())"""
    work.run("-c", script, case("floor_division") / "x.npy")
    for name, status in (("floor_division", 1), ("floor_division_mended", 0)):
        words = [
            "requests",
            "--model",
            case(name) / "saved_model",
            "--converted",
            case(name) / "model.onnx",
        ]
        assert work.json("replay", *words, status=status)["calls"]["total"] == 4


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("model.onnx", ["optimization=basic", "threads=3"]),
        ("model.tflite", ["kernels=reference", "threads=2"]),
    ],
)
def test_settings_and_bench(work, file, settings):
    words = [
        traffic("function"),
        "--converted",
        served(file),
        *(f"--set={one}" for one in settings),
    ]
    report = work.json("bench", *words, "--rounds", 6, new_workers=True)
    assert report["ratio_low"] <= report["ratio"] <= report["ratio_high"]
    assert (
        report["results"] == "close" and report["median_us"] > 0 and report["base"]["median_us"] > 0
    )
    assert sum(one["calls"] for one in report["signatures"]) == 3
    work.tfreplay(
        "bench", words[0], "--converted", served("untrained.onnx"), "--rounds", 6, status=1
    )
    assert "--base-set" in work.refused("replay", *words, "--set", "grappler=off")


def test_a_sweep_of_the_runtimes_settings(work):
    words = [traffic("function"), "--converted", served("model.tflite"), "--rounds", 6]
    sweep = work.json("bench", *words, "--sweep", "kernels=xnnpack,builtin")["sweep"]
    assert [one["settings"] for one in sweep] == [{"kernels": "xnnpack"}, {"kernels": "builtin"}]


def litert_as_version(work, version):
    """The real library, in a package that claims that version."""
    (work / "site/ai_edge_litert").mkdir(parents=True)
    (work / f"site/ai_edge_litert-{version}.dist-info").mkdir()
    library = package_of("wheel-newest").parent / "ai_edge_litert/libLiteRt.so"
    return shutil.copy(library, work / "site/ai_edge_litert")


@pytest.mark.parametrize(
    ("version", "message"),
    [("2.0.3", "needs 2.1.6 or later"), ("2.2.0", "ignores the setting kernels")],
)
def test_an_old_litert_and_a_setting_that_is_ignored_are_refused(work, version, message):
    words = [traffic("function"), "--converted", served("model.tflite")]
    assert message in work.refused("replay", *words, "--runtime", litert_as_version(work, version))


def test_a_newer_litert_is_tried_first(work):
    words = [traffic("function"), "--converted", served("model.tflite")]
    (note,) = work.json("replay", *words, "--runtime", litert_as_version(work, "9.0.0"))["notes"]
    assert "does not know this version" in note


@pytest.mark.parametrize("runtimes", matrix("runtimes-old"))
@pytest.mark.parametrize(
    ("name", "node"), [("floor_division", "bucket"), ("shared_scale", "offer")]
)
def test_the_oldest_runtimes(work, runtimes, name, node):
    flags = ["--runtime", environment(runtimes), "--set", "threads=2"]
    assert work.json("explain", *words_for(case(name)), *flags, status=1)["culprit"]["node"] == node
    work.tfreplay("replay", *words_for(case(f"{name}_mended")), *flags)


def test_from_python(monkeypatch):
    import tfreplay

    monkeypatch.setenv("TFREPLAY_PROGRAM", str(TFREPLAY))
    words = {"tf": python(), "converted": served("model.onnx")}
    assert tfreplay.replay(traffic("function"), **words)
    assert not tfreplay.compare(traffic("function"), map={"left": "right"}, **words)
    found = tfreplay.explain(traffic("function"), tf=python(), converted=served("untrained.onnx"))
    assert found.culprit.op == "MatMul"


def test_doctor_tries_both_runtimes(work):
    import onnxruntime

    found = {one["name"]: one for one in work.json("doctor", "--runtime", python())["runtimes"]}
    assert found["ONNX Runtime"]["version"] == onnxruntime.__version__
    assert found["ONNX Runtime"]["works"] and found["LiteRT"]["works"]
    assert "pip install" in work.refused("doctor", "--runtime", ".")


def test_a_missing_runtime(work):
    words = ["replay", traffic("function"), "--converted", served("model.onnx"), "--runtime"]
    assert "pip install -U onnxruntime" in work.refused(*words, ".")
    assert "does not exist" in work.refused(*words, "nowhere")
    assert "lacks OrtGetApiBase" in work.refused(*words, "/usr/lib/x86_64-linux-gnu/libzstd.so")


@pytest.mark.parametrize("file", ["model.onnx", "model.tflite"])
def test_a_damaged_file_is_refused(work, file):
    data = served(file).read_bytes()
    (work / file).write_bytes(data[: len(data) // 2])
    assert "damaged" in work.refused("replay", traffic("function"), "--converted", file)
    (work / file).write_bytes(data)
    os.truncate(work / file, 1 << 40)
    assert "the limit is" in work.refused("replay", traffic("function"), "--converted", file)
    assert "--converted" in work.refused("replay", served(file))


def test_files_of_other_kinds_are_refused(work):
    (work / "empty.onnx").touch()
    for file, words in (
        ("empty.onnx", "is empty"),
        (".", "is a folder"),
        (traffic("eager"), "neither"),
        ("no.onnx", "No such file"),
    ):
        assert words in work.refused("replay", traffic("function"), "--converted", file)


def test_external_data_must_lie_beside_the_model(work):
    import onnx

    options = {"save_as_external_data": True, "location": "weights", "size_threshold": 256}
    words = edited_onnx(work, "stale_onnx", lambda model: None, **options)
    assert work.json("explain", *words, status=1)["culprit"]["converted"]["blame"] == "weights"
    (work / "inner").mkdir()
    shutil.copy(work / "edited.onnx", work / "inner")
    assert "is missing" in work.refused("replay", *words[:-1], "inner/edited.onnx")
    (work / "inner/weights").symlink_to(work / "weights")
    assert "outside its folder" in work.refused("replay", *words[:-1], "inner/edited.onnx")
    model = onnx.load(work / "edited.onnx", load_external_data=False)
    for array in model.graph.initializer:
        for entry in array.external_data:
            entry.value = entry.value.replace("weights", "../weights")
    (work / "inner/edited.onnx").write_bytes(model.SerializeToString())
    assert "outside its folder" in work.refused("replay", *words[:-1], "inner/edited.onnx")


def test_a_crash_in_the_runtime_is_a_verdict(work):
    """A preloaded library aborts the worker when it maps a file of about the model's size."""
    source = """#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        void* mmap(void* at, size_t size, int access, int flags, int file, long offset) {
          if (file >= 0 && size > SIZE && size < 2 * SIZE) abort();
          void* (*real)(void*, size_t, int, int, int, long) = dlsym(RTLD_NEXT, "mmap");
          return real(at, size, access, flags, file, offset);
        }"""
    (work / "crash.c").write_text(source)
    size = served("model.tflite").stat().st_size
    work.execute("cc", "-shared", "-fPIC", f"-DSIZE={size}", "crash.c", "-o", "crash.so")
    words = ["replay", traffic("function"), "--converted", served("model.tflite")]
    report = work.json(*words, status=1, env={"LD_PRELOAD": work / "crash.so"}, new_workers=True)
    assert (
        report["verdict"] == "crashed"
        and "LiteRT died with signal 6" in report["first_failure"]["message"]
    )


def test_one_random_fault_is_located_and_no_innocent_op_is_named(work):
    per_file = min(10, SEEDS // 2)
    numbers = range(SEEDS // (2 * per_file))
    work.run("conversions.py", *(f"random_model:{number}" for number in numbers))
    located = 0
    for number in numbers:
        for folder in (work / f"onnx{number}", work / f"lite{number}"):
            (sound,) = folder.glob("model.*")
            work.tfreplay("replay", *words_for(folder))
            seeds = range(100 * number, 100 * number + per_file)
            at_fault = json.loads(
                work.run("damage_conversion.py", sound, folder / "x.npy", *seeds).stdout
            )
            for seed, nodes in at_fault.items():
                found = work.json(
                    "explain", *words_for(folder, sound.with_stem(seed)), status=(1, 3)
                )
                if culprit := found["culprit"]:
                    located += 1
                    assert set(nodes) & {one["node"] for one in culprit["converted"]["nodes"]}, (
                        folder,
                        seed,
                    )
                    # A node that the converter added may have no layer's name.
                    layers = set(re.findall(r"layer\d", " ".join(nodes)))
                    assert not layers or layers & {name[:6] for name in culprit["covers"]}, (
                        folder,
                        seed,
                    )
    assert located >= 0.95 * 2 * per_file * len(numbers)


@pytest.mark.parametrize("models", matrix("transformers"))
@pytest.mark.parametrize("name", ["mobilenet", "resnet", "lstm", "distilbert"])
def test_sound_conversions_of_public_models_raise_no_alarm(work, models, name):
    work.run("public_conversions.py", name, tf=models)
    for file in ("model.onnx", "model.tflite"):
        words = ["saved_model", "--input", "inputs.npz", "--converted", file]
        assert work.json("replay", *words)["verdict"] == "close"
