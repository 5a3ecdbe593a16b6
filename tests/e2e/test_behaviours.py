"""Each small program, recorded once, replays bit for bit after its folder is gone."""

import pytest
from harness import NEWEST, PROGRAMS, marks_for

BEHAVIOURS = sorted(path.stem for path in (PROGRAMS / "behaviours").glob("*.py"))
ON_OLD_EAGER = ["checkpoint", "control_flow", "dataset_shuffle", "numpy_function", "retracing"]
ON_OLD_EAGER += ["session_loops_out_of_order"]
# For each version, one that needs recorded values: in eager code where that can be recorded.
SAMPLE = {
    "conda-1.14": "session_random",
    "wheel-1.15": "session_py_func",
    "wheel-2.4": "control_flow",
    "wheel-2.13": "control_flow",
    "conda-2.19": "control_flow",
}

# What may come from the recording. Everything else must be computed again, or it is not checked.
SUBSTITUTED = {
    "clock": {"reading"},
    "dataset_augmentation": {"iterator"},
    "dataset_generator": {"iterator"},
    "dataset_sampling": {"iterator"},
    "keras_augmentation": {"iterator"},
    "keras_steps_per_execution": {"iterator"},
    "numpy_function": {"python"},
    "py_function": {"python"},
    "random_generator": {"reading"},
    "random_threads": {"python"},
    "session_iterators": {"iterator"},
    "session_py_func": {"python"},
    "session_racing_queue": {"queue"},
    "session_shared_iterator": {"iterator"},
    "tf_keras_fit": {"iterator"},  # Its batches come from an unseeded op in a dataset's function.
}


def cases():
    for name in BEHAVIOURS:
        yield pytest.param(name, NEWEST)
        others = [] if name == "tf_keras_fit" else ["conda-2.19"]
        others += ["conda-1.14", "wheel-1.15"] if name.startswith("session_") else []
        others += ["wheel-2.4", "wheel-2.13"] if name in ON_OLD_EAGER else []
        for tf in others:
            yield pytest.param(name, tf, marks=marks_for(tf, SAMPLE[tf] == name))


@pytest.mark.parametrize(("name", "tf"), list(cases()))
def test_behaviour(work, name, tf):
    report = work.round_trip(PROGRAMS / "behaviours" / f"{name}.py", tf=tf)
    kinds = {kind for kind, count in report["substituted"].items() if count}
    # The Keras of that environment still shuffles as Keras 2 does.
    like = "tf_keras_fit" if (name, tf) == ("keras_fit", "conda-2.19") else name
    assert kinds - {"random", "seeded"} == SUBSTITUTED.get(like, set())
