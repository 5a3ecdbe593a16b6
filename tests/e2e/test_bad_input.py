"""One clear message, and never a crash, a hang or a pass."""

import gzip
import random

import pytest


@pytest.mark.parametrize("command", ["inspect", "replay", "run"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b"just some text\n", "is not a recording"),
        (random.Random(0).randbytes(5000), "is not a recording"),
        (gzip.compress(b"x"), "is not a recording"),
    ],
    ids=["missing", "empty", "text", "noise", "gzip"],
)
def test_a_file_that_is_no_source(work, command, content, message):
    if content is not None:
        (work / "input").write_bytes(content)
    assert message in work.refused(command, "input")


def test_tfrecords_of_examples_are_not_a_log(work):
    write = (
        "import tensorflow as tf\n"
        "example = tf.train.Example(); example.features.feature['a'].int64_list.value.append(1)\n"
        "with tf.io.TFRecordWriter('input') as file: file.write(example.SerializeToString())"
    )
    work.run("-c", write)
    assert "TFRecord file, but not" in work.refused("replay", "input")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tf", "nowhere/python"], "does not exist"),
        (["--tf", ""], "missing or empty"),
        (["--tf", "."], "has no TensorFlow"),
        (["--tf", "/bin/true"], "not a working Python"),
        (["--tf", "/usr/lib/x86_64-linux-gnu/libzstd.so"], "lacks TensorFlow's TF_Version"),
        (["--set", "graplper=off"], "did you mean grappler?"),
        (["--set", "constant_folding=off"], "did you mean grappler.constant_folding?"),
        (["--set", "onednn=maybe"], "write on or off"),
        (["--set", "threads=-2"], "whole number"),
        (["--set", "xla"], "KEY=VALUE"),
        (["--set", "gpus=1"], "sees 0 GPUs"),
        (["--rtol", "nan"], "a number from 0 up"),
        (["--atol", "0,5"], "a number from 0 up"),
        (["--timeout", "0"], "above 0"),
        (["--calls", "9-3"], "not a range"),
        (["--calls", "900-"], "selects nothing"),
        (["--allow-read", "nowhere"], "does not exist"),
        (["--fail-fats"], "did you mean --fail-fast?"),
        (["--fetch", "x"], "options that are for models"),
        (["second"], "cannot read second"),
    ],
)
def test_bad_options(work, session_calls, flags, message):
    assert message in work.refused("replay", session_calls, *flags)


def test_bad_commands(work):
    assert "did you mean replay?" in work.refused("reply")
    assert "unexpected argument" in work.refused("inspect", "first", "second")
    assert "no program to record" in work.refused("record")
    assert "cannot run" in work.refused("record", "--", "no-such-program")
    assert "did you mean jsonl?" in work.refused("convert", "x", "--to", "json", "-o", "y")
    assert not list(work.folder.glob("*.tfreplay"))


def test_nothing_is_overwritten_without_force(work, session_calls):
    (work / "mine").write_text("mine")
    assert "--force" in work.refused("record", "-o", "mine", "--", "true")
    assert "--force" in work.refused("convert", session_calls, "--to", "jsonl", "-o", "mine")
    work.refused(
        "convert", session_calls, "--to", "jsonl", "--calls", "900", "-o", "mine", "--force"
    )
    work.refused("record", "-o", "mine", "--force", "--", "no-such-program")
    assert (work / "mine").read_text() == "mine"
    work.tfreplay("convert", session_calls, "--to", "jsonl", "-o", "mine", "--force")
    assert (work / "mine").read_text() != "mine"


def test_torn_and_damaged_recordings_do_not_pass(work):
    work.record("large_feeds.py", 6, 1_000_000)
    whole = (work / "run.tfreplay").read_bytes()
    # Records are flushed after three feeds at the latest, so this keeps a whole call.
    (work / "torn").write_bytes(whole[: len(whole) * 3 // 4])
    assert (
        "unfinished at byte" in work.replay("unverifiable", source="torn")["findings"][0]["message"]
    )

    middle = len(whole) // 2 + 1000
    (work / "damaged").write_bytes(
        whole[:middle] + bytes([whole[middle] ^ 4]) + whole[middle + 1 :]
    )
    report = work.replay("unverifiable", source="damaged")
    assert "damaged at byte" in report["findings"][0]["message"]
    assert 0 < report["tensors"]["identical"] < 6
    for command in (["watch"], ["compare"], ["explain", "--nan"], ["trace", "-o", "trace.json"]):
        work.tfreplay(*command, "damaged", status=3)
    work.tfreplay("inspect", "damaged", "--verify", status=3)
    gate = ["--max-slowdown", 1000, "--rounds", 6]
    assert work.json("bench", "torn", *gate, status=3)["gate"] == "undecided"
    summary = work.json("inspect", "damaged")
    assert (summary["complete"], summary["calls"]["by_kind"]["Run"]) == (False, 6)


def test_an_unset_variable_selects_no_default(work, session_calls):
    for command in (["replay", session_calls], ["explain", session_calls], ["doctor"]):
        assert "--tf is missing or empty" in work.refused(*command, "--tf", "")


def test_force_overwrites_no_part_of_the_source_and_no_other_output(work, session_calls):
    work.copy_files_of("consequences.py", "saved_with_lines")
    (work / "model/variables/variables.index").rename(work / "blob")
    (work / "model/variables/variables.index").symlink_to(work / "blob")
    before = {path: path.read_bytes() for path in (work / "model").rglob("*") if path.is_file()}
    for source in ("model", "model/saved_model.pb"):
        for path in ("model/saved_model.pb", "model/variables/variables.index"):
            for words in ("run -o", "run --metadata", "trace -o", "inspect --html", "watch --to"):
                command, flag = words.split()
                assert "choose another" in work.refused(command, source, flag, path, "--force")
    assert all(path.read_bytes() == content for path, content in before.items())
    assert "same file" in work.refused("run", "model", "-o", "x", "--metadata", "x", "--force")
    assert "twice" in work.refused("watch", session_calls, "--to", "x", "--html", "x", "--force")


@pytest.mark.parametrize("command", ["replay", "compare", "bench", "diff"])
@pytest.mark.parametrize("bad", [["--rtol", "tight"], ["--rtol", ""], ["--rtoll"]])
def test_an_earlier_pass_does_not_outlive_a_bad_option(work, session_calls, command, bad):
    work.tfreplay("diff", session_calls, session_calls, "--junit", "a.xml")
    assert "<error" not in (work / "a.xml").read_text()
    sources = [session_calls] * (2 if command == "diff" else 1)
    work.refused(command, *sources, "--junit", "a.xml", "--force", *bad)
    assert "<error" in (work / "a.xml").read_text()


def test_names_from_a_source_stay_text(work):
    (work / "graph.pbtxt").write_text(
        r'node { name: "../\033[2Jx" op: "Placeholder" '
        "attr { key: 'dtype' value { type: DT_FLOAT } } }"
    )
    flags = ("graph.pbtxt", "--fetch", "../\x1b[2Jx")
    assert (
        r"../\x1b[2Jx" in work.tfreplay("inspect", *flags, "--outdir", "out", "--calls", "3").stdout
    )
    assert [path.name for path in (work / "out/feeds").iterdir()] == ["..__[2Jx.npy"]


def test_an_unquoted_unset_variable_swallows_no_flag_and_no_recording(work, session_calls):
    assert "--html is missing" in work.refused("replay", session_calls, "--html", "--set=xla=on")
    (work / "first").write_bytes(session_calls.read_bytes())
    assert "no report may" in work.refused("replay", "--force", "--junit", "first", session_calls)
    assert (work / "first").read_bytes() == session_calls.read_bytes()


def test_a_recording_does_not_replace_the_programs_script(work):
    (work / "app.sh").write_text("true")
    assert "program's own" in work.refused("record", "-o", "app.sh", "--force", "sh", "app.sh")
    assert (work / "app.sh").read_text() == "true"
