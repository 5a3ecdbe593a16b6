"""`explain` and `inspect` answer what people report: XLA, bad data, runs that differ, retracing."""

import shlex

import pytest
from harness import PROGRAMS, RECORDING, environment, matrix

PROGRAM = PROGRAMS / "reported.py"
WITHOUT_XLA = ["--base-set", "xla=off"]


def place(mark):
    lines = PROGRAM.read_text().splitlines()
    return f"{PROGRAM}:{next(i for i, line in enumerate(lines, 1) if line.endswith('# ' + mark))}"


def explain(work, case, *flags, status=1):
    work.record(PROGRAM, *case.split(), flags=["--force"])
    return work.json("explain", RECORDING, *flags, status=status)


def test_the_op_inside_a_compiled_function(work):
    report = explain(work, "compiled_argmax", *WITHOUT_XLA, "--script", "script")
    culprit = report["culprit"]
    assert (culprit["node"], culprit["confirmed"], culprit["compiled"]) == ("best", True, True)
    assert (culprit["source"], report["cause"]) == (place("best"), "xla=off")
    results = [work.run(work / "script/reproduce.py", *side).stdout for side in ([], ["base"])]
    assert len({text.splitlines()[-1] for text in results}) == 2
    work.replay("diverged", "--set", "xla=off")
    explain(work, "compiled_argmax sound", *WITHOUT_XLA, status=0)


def test_every_culprit_inside_a_compiled_function(work):
    plain = [*WITHOUT_XLA, "--base-set", "grappler=off"]
    report = explain(work, "compiled_twice", *plain, "--all")
    assert sorted(one["node"] for one in report["culprits"]) == ["first", "second"]
    assert report["all_found"]


def test_an_error_that_xla_does_not_raise(work):
    culprit = explain(work, "compiled_gather", *WITHOUT_XLA)["culprit"]
    assert (culprit["node"], culprit["endings"]["setup"]) == ("lookup", "succeeded")


def test_a_nan_in_a_compiled_keras_step(work):
    report = explain(work, "compiled_keras", "--nan")
    culprit = report["culprit"]
    assert (culprit["op"], culprit["source"], report["step"]) == ("Sqrt", place("root"), 1)
    assert "rooted" in culprit["scope"]


def test_watch_and_trace_point_to_xla_off(work):
    work.record(PROGRAM, "compiled_argmax")
    for words in (["watch"], ["trace", "-o", "trace.json", "--force"]):
        assert "--set xla=off" in work.tfreplay(*words, RECORDING).stderr
        assert "jit_compile" not in work.tfreplay(*words, RECORDING, "--set", "xla=off").stderr
    assert work.json("watch", RECORDING, "--node", "best$", "--set", "xla=off")["tensors"] == 1


def test_the_next_command_sets_each_key_once(work):
    work.record("consequences.py", "clustered")
    flags = ["--set", "xla=on", "--set", "grappler=off", "--base-set", "grappler=off"]
    hint = work.tfreplay("explain", RECORDING, *flags, status=1).stderr.rpartition("next: ")[2]
    assert "xla=on" not in hint
    work.tfreplay(*shlex.split(hint)[1:])


def test_a_nan_in_the_training_data(work):
    report = explain(work, "nan_in_array", "--nan")
    assert (report["nan"]["data"]["index"], report["step"]) == ([29, 2], 29 // 8 + 1)
    text = work.tfreplay("explain", RECORDING, "--nan", status=1).stdout
    assert "the NaN came with the training data, at [29, 2]; step 4 took it" in text
    explain(work, "nan_in_array sound", "--nan", status=0)


@pytest.mark.parametrize(
    ("kind", "unit", "number"), [("csv", "line", 30), ("tfrecord", "record", 29)]
)
def test_a_nan_in_a_file(work, kind, unit, number):
    data = explain(work, f"nan_in_file {kind}", "--nan")["nan"]["data"]
    assert (data["file"], data[unit], data["candidates"]) == (str(work / f"rows.{kind}"), number, 1)


def test_a_nan_that_a_map_makes(work):
    culprit = explain(work, "nan_in_map", "--nan")["culprit"]
    assert (culprit["node"], culprit["source"]) == ("scaled", place("scaled"))


@pytest.mark.parametrize("holder", ["table", "optional"])
@pytest.mark.parametrize(
    ("kind", "flags"), [("nan", ["--nan"]), ("sum", ["--set", "grappler=off"])]
)
def test_a_value_is_followed_to_the_call_that_stored_it(work, holder, kind, flags):
    report = explain(work, f"stored_for_later {holder}_{kind}", *flags)
    assert (report["culprit"]["node"], report["culprit"]["confirmed"]) == ("stored", True)
    # A snapshot shows a table's difference straight after the call that made it.
    assert (report["noticed_in"] is None) == ((holder, kind) == ("table", "sum"))


def test_sources_of_chance_come_in_the_order_of_their_effects(work):
    chances = explain(work, "chances")["chances"]
    assert [one["kind"] for one in chances] == ["parallel-map", "unseeded", "unordered-dataset"]
    assert [one["source"] for one in chances[:2]] == [place("jitter"), place("noise")]
    assert explain(work, "chances sound", status=0)["chances"] == []


def test_op_determinism_cures_a_shared_generator(work):
    (chance,) = explain(work, "generator_in_map")["chances"]
    assert (chance["kind"], chance["source"]) == ("parallel-map", place("generator"))
    explain(work, "generator_in_map sound", status=0)


def test_python_code_is_never_called_repeatable(work):
    report = explain(work, "python_chance", status=3)
    assert [one["kind"] for one in report["chances"]] == ["python"]


def test_keras_seeds_that_python_left_to_chance(work):
    report = explain(work, "keras_seeds", status=(0, 3))
    # One unseeded run in 250 looks seeded.
    report = report if report["chances"] else explain(work, "keras_seeds", status=3)
    assert report["result"] == "not-located"
    assert {one["kind"] for one in report["chances"]} == {"keras-seed"}
    explain(work, "keras_seeds sound", status=0)
    explain(work, "keras_seeds overwritten", status=0)


@pytest.mark.parametrize(
    ("case", "mark"),
    [("compiled_moments", "moments"), ("compiled_sigmoid", "closed")],
)
def test_reported_differences_under_xla(work, case, mark):
    culprit = explain(work, case, *WITHOUT_XLA)["culprit"]
    assert (culprit["source"], culprit["confirmed"]) == (place(mark), True)
    explain(work, case + " sound", *WITHOUT_XLA, status=0)


def test_rounding_under_xla_that_a_tangent_amplifies(work):
    assert explain(work, "compiled_tangent", *WITHOUT_XLA, status=0)["verdict"] == "close"
    culprit = work.json("explain", RECORDING, *WITHOUT_XLA, "--rtol", 1e-4, status=1)["culprit"]
    assert "phase" in culprit["covers"]


def test_the_gradient_of_a_norm_at_zero(work):
    report = explain(work, "triplets", "--nan")
    assert (report["culprit"]["scope"], report["step"]) == (
        "the gradient of distance/pow",
        20 // 8 + 1,
    )
    assert report["loss"].startswith("__inference_step")
    explain(work, "triplets sound", "--nan", status=0)


def test_the_gradient_of_a_branch_that_is_not_taken(work):
    assert explain(work, "untaken_branch", "--nan")["nan"]["infinity_origin"]["op"] == "Exp"
    explain(work, "untaken_branch sound", "--nan", status=0)


def test_the_amplifier_is_the_op_that_amplifies(work):
    culprit = explain(work, "lost_probability", "--base-set", "grappler=off")["culprit"]
    assert (culprit["node"], culprit["amplifier"]["node"]) == ("kept", "amplifier")


@pytest.mark.parametrize("tf", matrix("conda-2.19", sample=["conda-2.19"]))
def test_the_next_command_names_the_recorded_environment(work, tf):
    peak = "tf.math.unsorted_segment_max([1, float('nan'), 2], [0, 0, 0], 1)"
    work.record("-c", f"import tensorflow as tf; print({peak})", tf=tf)
    hint = work.tfreplay("replay", RECORDING, status=1).stderr.rpartition("next: ")[2]
    assert str(environment(tf)) in hint
    work.tfreplay(*shlex.split(hint)[1:], status=1, new_workers=True)


@pytest.mark.parametrize("tf", matrix("wheel-2.13"))
def test_a_rewrite_that_needs_shapes(work, tf):
    work.record(PROGRAM, "times_zero", tf=tf)
    flags = ["--tf", environment(tf), "--base-set", "grappler=off"]
    report = work.json("explain", RECORDING, *flags, status=1)
    assert (report["culprit"]["node"], report["culprit"]["confirmed"]) == ("switched_off", True)
    assert report["cause"] == "grappler.constant_folding=off"


def test_the_line_of_an_eager_op_can_be_left_out(work):
    assert explain(work, "eager_line", "--nan")["culprit"]["source"] == place("eager")
    for case, flags in (("eager_line", ["--nan"]), ("compiled_argmax", WITHOUT_XLA)):
        work.record(PROGRAM, case, flags=["--no-source-lines", "--force"])
        assert work.json("explain", RECORDING, *flags, status=1)["culprit"]["source"] is None


@pytest.mark.parametrize("change", ["python-value", "shape", "new-function", "sound"])
def test_retracing_is_named(work, change):
    work.record(PROGRAM, "retracing", change)
    found = work.json("inspect", RECORDING)["retracing"]
    expected = [] if change == "sound" else [("step", 12, change, True)]
    assert [(f["function"], f["traces"], f["change"], f["cost_us"] > 0) for f in found] == expected
    if change == "shape":
        text = work.tfreplay("bench", RECORDING, "--rounds", 1).stdout
        assert "step was traced 12 times" in text


def test_a_leak_has_a_slope(work):
    work.record(PROGRAM, "leak")
    report = work.json("inspect", RECORDING)
    leaked = report["memory"]["leak_bytes_per_call"] * report["calls"]["total"]
    assert leaked == pytest.approx(60 * 2e6, rel=0.5)
    work.record(PROGRAM, "leak", "sound", output="sound")
    assert work.json("inspect", "sound")["memory"]["leak_bytes_per_call"] is None
