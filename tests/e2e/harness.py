"""Runs the built tfreplay, and real TensorFlow programs, in a folder of the test's own."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import preloaded_worker
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TFREPLAY_BUILD", ROOT / "build"))
TFREPLAY = BUILD / "bin/tfreplay"
LIBEXEC = Path(os.environ.get("TFREPLAY_LIBEXEC", BUILD / "lib/tfreplay"))
HOOK = LIBEXEC / "libtfreplay_hook.so"
WORKER = LIBEXEC / "tfreplay-worker"
PROGRAMS = ROOT / "tests/programs"
SHARED = Path(os.environ.get("TFREPLAY_SHARED", ROOT.parent / "shared"))
RECORDING = "run.tfreplay"
# The default linker takes ten seconds over the newest wheel's libraries, and gold under two.
QUICK_LINKER = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
QUIET = {"TF_CPP_MIN_LOG_LEVEL": "3"}
UNSHARE = ["unshare", "--map-root-user", "--net"]
RUNNING_OPS = {"replay", "compare", "explain", "bench", "trace", "watch", "run"}

NEWEST = "wheel-newest"
OLD_PYTHONS = ["wheel-2.13", "wheel-2.4", "wheel-1.15", "conda-2.19", "conda-1.14"]
LIBRARIES = ["lib-2.15", "lib-2.8"]

needs_shared = [
    pytest.mark.shared,
    pytest.mark.skipif(
        not SHARED.is_dir(), reason=f"the public models and programs are not in {SHARED}"
    ),
]


def marks_for(tf, is_sample=False):
    """All TensorFlows but the newest belong to `make matrix`, of which CI runs a sample."""
    return [] if tf == NEWEST else [pytest.mark.matrix] + [pytest.mark.sample] * is_sample


def matrix(*names, sample=()):
    """Parameters for these TensorFlows."""
    return [pytest.param(name, marks=marks_for(name, name in sample)) for name in names]


@functools.cache
def environment(name):
    if name == NEWEST:
        return Path(sys.prefix)
    return Path(subprocess.check_output([ROOT / "tools/environment", name], text=True).strip())


def python(name=NEWEST):
    """A fresh interpreter. Workspace.preloaded is far quicker, where it will do."""
    return environment(name) / "bin/python"


def package_of(tf):
    return next(environment(tf).glob("lib/python3.*/site-packages/tensorflow"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


class Workspace:
    # conftest.py sets these for the whole run.
    preloaded_python = None
    preloaded_workers = None
    common_folder = None

    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / "tmp"
        self.scratch.mkdir()
        self.started = []

    def __truediv__(self, name):
        return self.folder / name

    def assert_tidy(self):
        assert not list(self.scratch.glob("tfreplay-*")), "a scratch folder was left behind"

    def preloaded(self, tf=NEWEST):
        """A Python for tests that are about a program's calls, and not about its process."""
        return self.preloaded_python if tf == NEWEST else python(tf)

    def options(self, env=None):
        variables = {"TFREPLAY_TF": python(), "TMPDIR": self.scratch, **(env or {})}
        return {
            "cwd": self.folder,
            "text": True,
            "env": {**os.environ, **QUIET, **{k: str(v) for k, v in variables.items()}},
        }

    def execute(self, *command, status=0, env=None, **more):
        result = subprocess.run(
            [str(word) for word in command],
            capture_output=True,
            timeout=300,
            check=False,
            **{**self.options(env), **more},
        )
        allowed = status if isinstance(status, tuple) else (status,)
        assert result.returncode in allowed, (
            f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
        )
        return result

    def tfreplay(self, *arguments, new_workers=False, **options):
        # With --verbose, a worker shows what TensorFlow logged while it loaded.
        server = None if new_workers or "--verbose" in arguments else self.preloaded_workers
        if server and RUNNING_OPS & set(arguments[:1]):
            control = server.control.fileno()
            variables = {"TFREPLAY_LIBEXEC": server.folder, preloaded_worker.SERVER: control}
            options.update(env={**variables, **(options.get("env") or {})}, pass_fds=[control])
        return self.execute(TFREPLAY, *arguments, **options)

    def start(self, *arguments, program=TFREPLAY):
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        process = subprocess.Popen(
            [str(word) for word in (program, *arguments)],
            start_new_session=True,
            **pipes,
            **self.options(),
        )
        self.started.append(process)
        return process

    def private_network(self):
        """The words that run a command in a new network, which has only a loopback."""
        if subprocess.run([*UNSHARE, "true"], capture_output=True, check=False).returncode != 0:
            pytest.skip("this user may not make a network namespace")
        script = "ip link set lo up && echo ready && exec cat"
        holder = self.start(*UNSHARE[1:], "sh", "-c", script, program=UNSHARE[0])
        assert holder.stdout.readline() == "ready\n"
        return ["nsenter", "--target", holder.pid, "--user", "--net", "--preserve-credentials"]

    def listen(self, *flags):
        """A running `tfreplay listen`, and its URL."""
        listener = self.start("listen", "--port", 0, *flags)
        return listener, listener.stderr.readline().split()[-1]

    def json(self, *arguments, **options):
        report = json.loads(self.tfreplay(*arguments, "--json", **options).stdout)
        assert report["schema"] == 1
        return report

    def refused(self, *arguments, **options):
        """The one message of a command that must exit 2."""
        result = self.tfreplay(*arguments, status=2, **options)
        assert result.stdout == ""
        assert result.stderr.startswith("tfreplay: error: ")
        assert result.stderr.count("\n") == 1
        return result.stderr

    def command_for(self, program, arguments, tf, fresh):
        """`program` is a file in tests/programs, a whole path, or "-c"."""
        interpreter = python(tf) if fresh else self.preloaded(tf)
        return [interpreter, program if program == "-c" else PROGRAMS / program, *arguments]

    def run(self, program, *arguments, tf=NEWEST, fresh=False, **options):
        """Runs a TensorFlow program without tfreplay."""
        return self.execute(*self.command_for(program, arguments, tf, fresh), **options)

    def record(
        self, program, *arguments, tf=NEWEST, fresh=False, output=RECORDING, flags=(), **options
    ):
        command = self.command_for(program, arguments, tf, fresh)
        return self.tfreplay("record", "-o", output, *flags, "--", *command, **options)

    def copy_recording(self, program, *arguments, output=RECORDING, **options):
        """In place of `record`, where the recording is only the test's input."""
        shutil.copy(recorded_once(program, *arguments, **options) / RECORDING, self / output)

    def copy_files_of(self, program, *arguments):
        """In place of `run`, where the files that it writes are only the test's input."""
        shutil.copytree(run_once(program, *arguments), self.folder, dirs_exist_ok=True)

    def stock_log(self, program, *arguments, tf=NEWEST):
        return self.run(program, *arguments, tf=tf, env={"TF_REPLAY_LOG_FILE": self / "stock.log"})

    def replay(self, verdict, *flags, source=RECORDING, tf=NEWEST):
        """Replays, and insists on the verdict and the exit status that goes with it."""
        status = {"identical": 0, "close": 0, "drifted": 3, "unverifiable": 3}.get(verdict, 1)
        report = self.json("replay", source, "--tf", environment(tf), *flags, status=status)
        assert report["verdict"] == verdict, report["findings"]
        assert (report["first_failure"] is None) == (status == 0)
        unchecked = report["coverage"]["unchecked"]
        if status == 0 or verdict == "unverifiable":
            assert all(entry["accepted"] for entry in unchecked) == (status == 0), unchecked
        if verdict == "identical" and "--accept" not in " ".join(map(str, flags)):
            assert report["tensors"]["identical"] == report["tensors"]["compared"]
            assert report["variables"]["identical"] == report["variables"]["compared"]
            assert report["calls"]["identical"] == report["calls"]["total"]
        return report

    def round_trip(self, program, tf=NEWEST):
        """Records a copy of the program, deletes it with all that it made, and replays."""
        home = self / "home"
        home.mkdir()
        at_home = ["env", "-C", home, f"TMPDIR={home}", self.preloaded(tf)]
        self.tfreplay("record", "--strict", "--", *at_home, shutil.copy(program, home))
        shutil.rmtree(home)
        report = self.replay("identical", tf=tf)
        assert not home.exists()
        return report

    def peak_megabytes(self, *arguments):
        """The largest resident size of a command that must pass, or of any of its children."""
        process = self.start(*arguments)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, process.communicate()
        return usage.ru_maxrss / 1000

    def op_library(self, source, name):
        """Builds a library of custom ops for the newest wheel."""
        package = Path(sysconfig.get_path("purelib")) / "tensorflow"
        libraries = [package / f"libtensorflow_{part}.so.2" for part in ("cc", "framework")]
        flags = ["-shared", "-fPIC", *QUICK_LINKER]
        self.execute("cc", *flags, PROGRAMS / source, *libraries, "-o", name)
        return self / name

    def compile_against(self, tf, compiler, source):
        if tf in LIBRARIES:
            folder, libraries = environment(tf) / "lib", ["libtensorflow.so"]
            includes = package_of(NEWEST) / "include"
        else:
            folder, libraries = (
                package_of(tf),
                ["libtensorflow_cc.so.2", "libtensorflow_framework.so.2"],
            )
            includes = folder / "include"
        self.execute(
            "ccache",
            *compiler,
            "-w",
            "-isystem",
            includes,
            "-c",
            PROGRAMS / source,
            "-o",
            "program.o",
        )
        self.execute(
            *compiler,
            *(QUICK_LINKER if tf == NEWEST else []),
            "program.o",
            "-Wl,--no-as-needed",
            *[folder / name for name in libraries],
            f"-Wl,-rpath,{folder}",
            "-Wl,--allow-shlib-undefined",
            "-o",
            "program",
        )

    def last_runs(self):
        """The number of each Session's last Run, and a --calls flag for all of that Session."""
        last = {call["session"]: call["call"] for call in self.calls() if call["kind"] == "Run"}
        return [(run, ["--calls", f"{session}-{run}"]) for session, run in last.items()]

    def calls(self, source=RECORDING):
        return self.json("inspect", source, "--list")["list"]


def made_once(key, make):
    """The folder that `make(workspace)` has filled, for all of the run's processes to read."""
    folder = Workspace.common_folder / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    finished = folder.with_suffix(".finished")
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)  # What a failed attempt has left.
            folder.mkdir()
            workspace = Workspace(folder)
            try:
                make(workspace)
            finally:
                for process in workspace.started:
                    process.kill()
            workspace.assert_tidy()
            finished.touch()
    return folder


def run_once(program, *arguments):
    return made_once(("run", program, arguments), lambda work: work.run(program, *arguments))


def recorded_once(program, *arguments, tf=NEWEST, flags=()):
    def record(work):
        work.record(program, *arguments, tf=tf, flags=["--strict", *flags])

    return made_once(("record", program, arguments, tf, flags), record)
