"""All state is compared after its last update, and every process is accounted for."""

import os
import shlex
import signal
import subprocess
import sys

import pytest
from harness import NEWEST, PROGRAMS, TFREPLAY, UNSHARE, matrix, python

GRAPPLER_OFF = ("--set", "grappler=off")
WRONG_WITHOUT_GRAPPLER = [
    "table",
    "table_without_export",
    "dense_table",
    "function",
    "variable_without_read",
    "generator",
    "stateful_draw",
    "word2vec",
]


def assert_only_the_state_differs(work, count=1):
    assert work.replay("identical")["variables"]["uncompared"] == 0
    report = work.replay("diverged", *GRAPPLER_OFF)
    assert report["tensors"]["identical"] == report["tensors"]["compared"]
    assert report["calls"]["diverged"] == count


def test_each_kind_of_state_in_a_session_is_compared_at_its_end(work):
    work.record("hidden_state.py", *WRONG_WITHOUT_GRAPPLER, "reference_list", flags=["--strict"])
    assert_only_the_state_differs(work, len(WRONG_WITHOUT_GRAPPLER))
    assert work.json("diff", "run.tfreplay", "run.tfreplay")["variables"]["uncompared"] == 0


def test_a_dense_table_in_eager_code(work):
    work.record("hidden_state.py", "eager", flags=["--strict"])
    assert_only_the_state_differs(work)


def test_a_computed_first_value_is_compared_if_no_call_reads_it(work):
    work.record("hidden_state.py", "unread", "read", flags=["--strict"])
    assert work.replay("identical")["variables"]["compared"] == 1
    report = work.replay("diverged", *GRAPPLER_OFF)
    assert (report["variables"]["identical"], report["calls"]["diverged"]) == (0, 2)


def test_a_resource_that_no_snapshot_shows_needs_a_later_result(work):
    library = work.op_library("tally_op.c", "tally.so")
    work.record("tally.py", library)
    (entry,) = work.replay("unverifiable", "--load-library", library)["coverage"]["unchecked"]
    assert (entry["kind"], entry["count"]) == ("uncompared-state", 3)
    work.record("tally.py", library, "read", output="read.tfreplay", flags=["--strict"])
    work.replay("identical", "--load-library", library, source="read.tfreplay")


def test_a_blocked_queue_runner_does_not_prevent_the_last_snapshot(work):
    work.record("hidden_state.py", "beside_a_blocked_queue")
    assert_only_the_state_differs(work)


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-2.19"))
def test_a_window_of_calls_on_a_table_replays(work, tf):
    work.record("hidden_state.py", "table", "function", tf=tf, flags=["--calls", "20-30"])
    assert work.replay("identical", tf=tf)["variables"]["compared"] > 0


@pytest.mark.parametrize(
    ("ending", "status"),
    [("suicide", 128 + signal.SIGTERM), ("interrupt", 128 + signal.SIGINT), ("exec", 0)],
)
def test_a_program_that_ends_itself_abruptly_gets_a_last_snapshot(work, ending, status):
    assert work.record("stopped.py", "eager", ending, status=status).stdout == "trained\n"
    assert_only_the_state_differs(work)


@pytest.mark.parametrize(
    ("api", "ending", "last_words"), [("eager", "busy", ""), ("session", "handler", "cleaned up\n")]
)
def test_a_forwarded_sigterm_is_preceded_by_a_last_snapshot(work, api, ending, last_words):
    with work.start("record", "--", python(), PROGRAMS / "stopped.py", api, ending) as recorder:
        assert recorder.stdout.readline() == "trained\n"
        recorder.terminate()
        assert recorder.stdout.read() == last_words
    assert recorder.returncode == 128 + signal.SIGTERM
    assert work.replay("identical")["variables"]["uncompared"] == 0
    assert work.replay("diverged", *GRAPPLER_OFF)["first_failure"]["tensor"].startswith("weight")


def c_program(work):
    """The quickest program that uses TensorFlow."""
    work.compile_against(NEWEST, ["cc"], "c_api.c")
    return "./program"


def test_children_without_the_hooks_variables_or_the_recorders_network_are_recorded(work):
    program = c_program(work)
    steps = [f"env -i {program}", f"LD_PRELOAD=libm.so.6 {program}"]
    if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode == 0:
        steps.append(shlex.join([*UNSHARE, program]))
    work.tfreplay("record", "--strict", "--", "sh", "-ec", "; ".join(steps))
    assert len(work.json("inspect", "run.tfreplay")["process_list"]) == len(steps)
    work.replay("identical")


def test_a_child_sees_the_environment_that_it_was_given(work):
    for given in ([], ["LD_PRELOAD=libm.so.6", "A=b"]):
        result = work.tfreplay("record", "--", "env", "-i", *given, "/usr/bin/env")
        assert result.stdout.split() == given
        assert "not recorded" not in result.stderr


def test_a_child_that_the_hook_cannot_follow_is_a_gap_only_if_it_loads_tensorflow(work):
    # system() starts its shell from within libc.
    parent = "import os, sys; del os.environ['LD_PRELOAD']; sys.exit(os.system(sys.argv[1]))"

    def record(child, status):
        script = f"{program} && " + shlex.join([sys.executable, "-c", parent, child])
        flags = ["--strict", "--force", "-o", "run.tfreplay"]
        return work.tfreplay("record", *flags, "--", "sh", "-c", script, status=status)

    program = c_program(work)
    record("sleep 0.5", 0)
    loader = shlex.join([sys.executable, "-c", "import tensorflow"])
    assert "could not reach the recorder" in record(loader, 3).stderr
    work.replay("unverifiable")
    daemon = f"(setsid {program} &)"
    assert "could not reach the recorder" in record(daemon, 3).stderr


def test_weights_are_stored_once(work):
    save = (
        "import tensorflow as tf\n"
        "model = tf.Module()\n"
        "model.weights = [tf.Variable(tf.random.normal([500, 1000])) for _ in range(5)]\n"
        "tf.saved_model.save(model, 'model')"
    )
    update = (
        "import tensorflow as tf\n"
        "model = tf.saved_model.load('model')\n"
        "for weight in model.weights: weight.numpy()\n"
        "step = tf.function(lambda row: model.weights[0][row, 7].assign(1.0)[0, 0])\n"
        "for row in range(10): step(tf.constant(row * 50))"
    )
    work.run("-c", save)
    work.record("-c", update, flags=["--strict", "--variables-every", 1])
    work.tfreplay("convert", "run.tfreplay", "--to", "tfreplay", "-o", "copy.tfreplay")
    for name in ("run.tfreplay", "copy.tfreplay"):
        assert 10e6 < (work / name).stat().st_size < 10.5e6
        assert work.replay("identical", source=name)["variables"]["compared"] >= 10


@pytest.mark.parametrize(
    ("definitions", "reason"),
    [([], None), (["-DHOLDS_TENSORFLOW"], "statically"), (["-DHIDES"], "privileges")],
)
def test_a_large_child_that_may_hold_tensorflow_unseen_is_a_gap(work, definitions, reason):
    work.execute("cc", *definitions, PROGRAMS / "large_child.c", "-o", "child")
    script = f"{c_program(work)} && ./child"
    # No process is hidden from root, while that has its capabilities.
    ordinary = ["setpriv", "--bounding-set=-all"] if os.getuid() == 0 else []
    record = [*ordinary, TFREPLAY, "record", "--strict", "--", "sh", "-c", script]
    result = work.execute(*record, status=3 if reason else 0)
    assert reason is None or reason in result.stderr
    if "-DHIDES" in definitions:
        # This time the child outlives the recording.
        record = [*ordinary, TFREPLAY, "record", "--wait", 0, "-o", "early", "--", "sh", "-c"]
        work.execute(*record, f"{c_program(work)}; ./child >/dev/null 2>&1 & sleep 0.3")
        assert "privileges" in work.tfreplay("inspect", "early").stdout
