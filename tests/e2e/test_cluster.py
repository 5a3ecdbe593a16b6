"""TensorFlow's servers listen on every interface, so these tests have a network of their own.

A preloaded Python would stay outside it, so whatever starts a server must be a fresh one.
"""

import pytest
from harness import NEWEST, PROGRAMS, TFREPLAY, matrix, python

TARGET = "grpc://localhost:3223"


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14"))
def test_a_cluster_replays_on_this_machine(work, tf):
    inside = work.private_network()
    program = [python(tf), PROGRAMS / "cluster.py"]
    expected = work.execute(
        *inside, *program, env={"TF_REPLAY_LOG_FILE": work / "stock.log"}
    ).stdout
    assert expected == "[1.0, 3.0]\n[2.0, 4.0]\n[6.0, 5.0]\n"
    assert work.replay("identical", source="stock.log", tf=tf)["tensors"]["compared"] == 3

    work.execute(*inside, TFREPLAY, "record", "--strict", "--", *program)
    report = work.replay("identical", tf=tf)
    assert "target" in {entry["name"] for entry in report["setup_differences"]}


def test_target_replays_on_two_task_processes(work):
    inside = work.private_network()
    tasks = {
        job: work.start(*inside[1:], python(), PROGRAMS / "cluster_task.py", job, program=inside[0])
        for job in ("ps", "worker")
    }
    work.execute(*inside, TFREPLAY, "record", "--", python(), PROGRAMS / "cluster.py")
    work.copy_recording("real_differences.py", "log_softmax", output="local.tfreplay")
    work.record("mixed_eager.py", output="eager.tfreplay")
    (work / "data").mkdir()
    (work / "data/in.txt").write_text("text")
    work.record("files.py", output="files.tfreplay")
    assert [task.stdout.readline() for task in tasks.values()] == ["ready\n"] * 2

    def replay(source, *flags, status=0):
        command = [TFREPLAY, "replay", source, "--target", TARGET, *flags]
        return work.execute(*inside, *command, status=status).stdout

    # The second would start from the first's variables, if they were shared.
    for _ in range(2):
        assert replay("run.tfreplay").startswith("identical: ")
    # The tasks have Grappler off, so this shows where the ops ran.
    work.replay("identical", source="local.tfreplay")
    assert "is -inf, and was -200" in replay("local.tfreplay", status=1)
    assert "only Sessions run on a cluster" in replay("eager.tfreplay", status=3)
    assert "--target-files" in replay("files.tfreplay", status=3)

    # The variable lives on the other task, so without that there is no pass.
    tasks["ps"].kill()
    assert not replay("run.tfreplay", "--timeout", 3, status=(1, 3)).startswith("identical")
    tasks["worker"].kill()
    tasks["worker"].wait()
    assert replay("run.tfreplay", status=2) == ""


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (["--target", "localhost:1"], "write grpc://HOST:PORT"),
        (["--target", TARGET, "--set", "onednn=off"], "start its tasks with that setting"),
        (["--target-files"], "needs --target"),
    ],
)
def test_a_bad_target_is_refused(work, session_calls, flags, remedy):
    assert remedy in work.refused("replay", session_calls, *flags)
