"""`tfreplay.recording` records a block of a process that was started as usual."""

import pytest
from harness import ROOT, TFREPLAY, made_once, python
from test_datasets import library, planted

VARIABLES = {"PYTHONPATH": ROOT / "python", "TFREPLAY_PROGRAM": TFREPLAY}
START = "import tensorflow as tf, tfreplay\n"


def run(work, program, *arguments, **options):
    return work.run(program, *arguments, fresh=True, env=VARIABLES, **options)


def notebook():
    def make(work):
        result = run(work, "notebook.py", path, "record")
        assert "tfreplay" not in result.stderr
        (work / "printed").write_text(result.stdout)

    path = library()
    return made_once("notebook", make)


@pytest.mark.parametrize("block", ["predict", "fit", "eager", "tables"])
def test_a_block_replays_from_the_state_that_it_found(work, block):
    sound = work.replay("identical", *planted(), source=notebook() / block)
    assert sound["coverage"]["unchecked"] == [] and sound["tensors"]["compared"] > 0
    work.replay("diverged", *planted(0.5), source=notebook() / block)


def test_the_program_computes_what_it_does_unrecorded(work):
    assert (
        run(work, "notebook.py", library(), "plain").stdout == (notebook() / "printed").read_text()
    )


def test_a_seeded_op_that_ran_before_the_block_is_unchecked(work):
    work.replay("unverifiable", *planted(), source=notebook() / "seeded")


def test_the_first_block_may_start_tensorflow_and_may_fail(work):
    program = """
try:
    with tfreplay.recording("run.tfreplay"):
        print(tf.function(lambda x: tf.random.normal([2]) * x)(tf.Variable(2.0)))
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            session.run(tf.constant(2.0) * 3)
        raise KeyError
except KeyError:
    print(tf.constant(5.0) + 1)
recording = tfreplay.open("run.tfreplay")
assert recording.complete and recording.exit_status == 1
assert [call.kind for call in recording if call.outputs][-1] == "Run"
"""
    run(work, "-c", START + program)
    work.replay("identical")


def test_what_cannot_be_recorded_is_refused_or_unchecked(work):
    program = """
def refusal(path):
    try:
        with tfreplay.recording(path):
            pass
    except tfreplay.Error as error:
        print(error)

queue = tf.queue.FIFOQueue(2, tf.float32)
queue.enqueue(1.0)
with tfreplay.recording("run.tfreplay"):
    refusal("nested")
    queue.dequeue()
refusal("run.tfreplay")
refusal("absent/run.tfreplay")
session = tf.compat.v1.Session()
refusal("session")
"""
    result = run(work, "-c", START + program)
    reasons = ["being recorded already", "force=True", "absent", "older than the block"]
    for reason, line in zip(reasons, result.stdout.splitlines(), strict=True):
        assert reason in line
    assert "make that inside the block" in result.stderr
    work.replay("unverifiable")


def test_the_pytest_fixture_records_each_test(work):
    (work / "test_model.py").write_text(
        "import pytest, tensorflow as tf\n"
        "weight = tf.Variable(2.0)\n"
        "@pytest.mark.parametrize('name', ['a/b', 'a b'])\n"
        "def test_step(tfreplay_recording, name):\n"
        "    assert weight.assign_add(1.0) > 2\n"
    )
    pytest_there = [python(), "-m", "pytest", "-p", "tfreplay.pytest_plugin", "--tfreplay-dir=kept"]
    work.execute(*pytest_there, env=VARIABLES)
    first, second = (work / "kept").iterdir()
    for path in (first, second):
        assert work.replay("identical", source=path)["tensors"]["compared"] > 0
