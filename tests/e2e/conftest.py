import os
import signal

import preloaded_python
import pytest

pytest.register_assert_rewrite("harness")

from harness import HOOK, QUIET, Workspace, python  # noqa: E402


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and the commands under test would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def preloading(tmp_path_factory):
    """TFREPLAY_FRESH_PYTHON=1 tells whether a failure comes from preloading."""
    if os.environ.get("TFREPLAY_FRESH_PYTHON") == "1":
        Workspace.preloaded_python = python()
        yield
        return
    folder = tmp_path_factory.mktemp("python")
    with preloaded_python.running(folder, HOOK, {**os.environ, **QUIET}) as launcher:
        Workspace.preloaded_python = launcher
        yield


@pytest.fixture
def work(tmp_path):
    workspace = Workspace(tmp_path)
    yield workspace
    for process in workspace.started:
        process.kill()
    assert not list(workspace.scratch.glob("tfreplay-*")), "a scratch folder was left behind"


@pytest.fixture(scope="session")
def session_calls(tmp_path_factory):
    """A recording of session_calls.py, which tests must not change."""
    workspace = Workspace(tmp_path_factory.mktemp("session_calls"))
    workspace.record("session_calls.py", flags=["--strict"])
    return workspace / "run.tfreplay"


@pytest.fixture(scope="session")
def log_softmax(tmp_path_factory):
    """A recording that diverges with --set grappler=off, which tests must not change."""
    workspace = Workspace(tmp_path_factory.mktemp("log_softmax"))
    workspace.record("real_differences.py", "log_softmax", flags=["--strict"])
    return workspace / "run.tfreplay"
