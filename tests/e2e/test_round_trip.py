"""Programs record, and replay as identical on the same TensorFlow."""

import numpy as np
import pytest
from harness import (
    LIBRARIES,
    NEWEST,
    OLD_PYTHONS,
    environment,
    matrix,
    package_of,
    python,
)

every_python = pytest.mark.parametrize("tf", matrix(NEWEST, *OLD_PYTHONS))


@pytest.mark.parametrize("tf", matrix(NEWEST, *OLD_PYTHONS, sample=OLD_PYTHONS))
def test_every_kind_of_call(work, tf):
    result = work.record("session_calls.py", tf=tf, flags=["--strict"])
    assert result.stdout == "[42.0]\n-4.5\n"
    summary = work.json("inspect", "run.tfreplay")
    assert summary["complete"]
    assert (summary["calls"]["failed"], summary["calls"]["unfinished"], summary["processes"]) == (
        2,
        0,
        1,
    )
    assert set(summary["calls"]["by_kind"]) == {
        "NewSession", "Extend", "Run", "PRunSetup", "PRun", "MakeCallable", "RunCallable",
        "ReleaseCallable", "ListDevices", "Reset", "Close",
    }  # fmt: skip
    assert summary["process_list"][0]["tensorflow"].startswith(
        tf.split("-")[1] if tf != NEWEST else "2."
    )
    session = summary["sessions"][0]
    assert session["settings"] == {"threads": "1", "inter_threads": "2"}
    assert session["devices"][0]["type"] == "CPU"
    report = work.replay("identical", tf=tf)
    assert report["tensors"]["compared"] == 9
    assert report["setup_differences"] == []


@every_python
def test_every_dtype(work, tf):
    names = work.record("dtypes.py", "seen.npz", tf=tf).stdout.split()
    assert {"float16", "bfloat16", "complex128", "bool", "string", "qint8", "uint16"} <= set(names)
    assert work.replay("identical", tf=tf)["tensors"]["compared"] >= 5 * len(names)

    # The last call for each dtype has the shape [2, 3]; the program saved what TensorFlow gave it.
    work.tfreplay("inspect", "run.tfreplay", "--outdir", "out")
    for name, expected in np.load(work / "seen.npz").items():
        exported = max(
            work.folder.glob(f"out/*/{name}_copy.npy"), key=lambda path: int(path.parent.name)
        )
        np.testing.assert_array_equal(np.load(exported), expected, err_msg=name)


@every_python
def test_handles_are_mapped(work, tf):
    assert work.record("handles.py", tf=tf).stdout == "[0, 100, 1, 101]\n[4.0, 7.0]\n[6.0, 12.0]\n"
    assert work.replay("identical", tf=tf)["tensors"]["compared"] == 6


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14"))
def test_threads(work, tf):
    assert work.record("threads.py", tf=tf).stdout == "42.0\n"
    assert work.json("inspect", "run.tfreplay")["threads"] == 6
    # Its outputs, and what it put in the queue. What it took out comes from the recording.
    assert work.replay("identical", tf=tf)["tensors"]["compared"] == 200 + 1


@pytest.mark.parametrize("tf", matrix(NEWEST, "conda-1.14"))
def test_forked_and_executed_children_share_one_file(work, tf):
    assert work.record("children.py", tf=tf, fresh=True, flags=["--strict"]).stdout == "1\n2\n3\n"
    assert work.json("inspect", "run.tfreplay")["processes"] == 3
    for path in work.folder.glob("state*"):
        path.unlink()
    work.replay("identical", tf=tf)


def test_a_session_inherited_by_a_fork_is_a_gap(work):
    result = work.record("inherited_session.py", fresh=True, flags=["--strict"], status=3)
    assert result.stdout == "[2, 3]\n2\n"
    assert "make the session after the fork" in result.stderr
    assert work.replay("unverifiable")["tensors"]["identical"] == 2


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.13", *LIBRARIES, sample=LIBRARIES))
def test_c_program(work, tf):
    work.compile_against(tf, ["gcc"], "c_api.c")
    assert work.tfreplay("record", "--strict", "--", "./program").stdout == "1\n4\n9\n"
    assert work.replay("identical", tf=tf)["tensors"]["compared"] == 3


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.13"))
def test_cpp_program(work, tf):
    work.compile_against(tf, ["g++", "-std=c++17", "-DNDEBUG"], "cpp_api.cc")
    assert work.tfreplay("record", "--strict", "--", "./program").stdout == "9\n"
    summary = work.json("inspect", "run.tfreplay")
    assert (summary["calls"]["total"], summary["calls"]["failed"]) == (21, 8)
    assert work.replay("identical", tf=tf)["tensors"]["compared"] == 4


@pytest.mark.parametrize("tf", matrix(*OLD_PYTHONS, *LIBRARIES))
def test_the_newest_recording_replays_on_old_versions(work, session_calls, tf):
    report = work.json("replay", session_calls, "--tf", environment(tf))
    assert report["tensors"]["compared"] == 9
    assert report["setup_differences"][0]["name"] == "tensorflow"


@pytest.mark.parametrize("tf", matrix(NEWEST, *OLD_PYTHONS, *LIBRARIES))
def test_doctor_tries_both_replaying_and_recording(work, tf):
    (found,) = work.json("doctor", "--tf", environment(tf))["tensorflows"]
    assert (found["can_replay"], found["can_record"]) == (True, True), found
    assert found["devices"][0]["type"] == "CPU"


def test_tf_names_a_python_a_folder_or_a_library(work, session_calls):
    for name in (python(), environment(NEWEST), package_of(NEWEST) / "libtensorflow_cc.so.2"):
        assert work.json("replay", session_calls, "--tf", name)["verdict"] == "identical"
    on_path = {"TFREPLAY_TF": "", "PATH": f"{python().parent}:/usr/bin:/bin"}
    assert work.json("replay", session_calls, env=on_path)["verdict"] == "identical"


def test_a_tensor_larger_than_the_ring(work):
    work.record("large_feeds.py", 2, 20_000_000, flags=["--strict"])
    assert work.json("inspect", "run.tfreplay")["bytes"]["fed"] == 160_000_000
    work.replay("identical")
