import importlib.util
import os
import signal
import sys
from unittest import mock

import preloaded_python
import preloaded_worker
import pytest

pytest.register_assert_rewrite("harness")

from harness import (  # noqa: E402
    HOOK,
    NEWEST,
    QUIET,
    RECORDING,
    WORKER,
    Workspace,
    package_of,
    python,
    recorded_once,
)

# The tests themselves use only TensorFlow's messages and timeline.py. Those are found under this
# empty package, whose __init__.py, which takes seconds to load all the rest, is never run.
sys.modules["tensorflow"] = importlib.util.module_from_spec(importlib.util.find_spec("tensorflow"))


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and the commands under test would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def common_folder(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    # Each worker of xdist has a folder within the run's.
    Workspace.common_folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "once"
    Workspace.common_folder.mkdir(exist_ok=True)


@pytest.fixture(scope="session", autouse=True)
def preloading(tmp_path_factory):
    """TFREPLAY_NO_PRELOADING=1 tells whether a failure comes from preloading."""
    if os.environ.get("TFREPLAY_NO_PRELOADING") == "1":
        Workspace.preloaded_python = python()
        yield
        return
    folder = tmp_path_factory.mktemp("python")
    library = (package_of(NEWEST) / "libtensorflow_cc.so.2").resolve()
    environment = {**os.environ, **QUIET}
    with (
        preloaded_python.running(folder, HOOK, environment) as launcher,
        preloaded_worker.Server(folder, WORKER, library, environment) as workers,
    ):
        Workspace.preloaded_python, Workspace.preloaded_workers = launcher, workers
        yield


@pytest.fixture(autouse=True)
def restored_environment():
    """Dask sets variables that steer TensorFlow, which would reach all later tests."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def work(tmp_path):
    workspace = Workspace(tmp_path)
    yield workspace
    for process in workspace.started:
        process.kill()
    workspace.assert_tidy()


@pytest.fixture(scope="session")
def session_calls():
    """A recording of session_calls.py, which tests must not change."""
    return recorded_once("session_calls.py") / RECORDING


@pytest.fixture(scope="session")
def log_softmax():
    """A recording that diverges with --set grappler=off, which tests must not change."""
    return recorded_once("real_differences.py", "log_softmax") / RECORDING
