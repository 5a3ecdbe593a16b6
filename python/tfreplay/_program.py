"""Starts the native program, and turns its endings into results and exceptions."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
import warnings
from typing import IO, Iterator, Sequence

from tfreplay_launcher import program

_PREFIX = "tfreplay: "
_BAD_USAGE = 2
_TOLD_STATUS = re.compile(_PREFIX + r"exit (\d+)\n\Z")


class Error(Exception):
    """Bad usage or unreadable input. The message gives the cause and the remedy."""


def cannot_start(error: OSError) -> Error:
    return Error(f"cannot start {program()}: {error.strerror}; install tfreplay again")


def check_overwrite(path: str | os.PathLike[str], force: bool | None) -> None:
    if os.path.lexists(os.path.abspath(path)) and not force:
        raise Error(f"{os.fspath(path)} exists; choose another name, or pass force=True")


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """A temporary folder. If Python is killed, a shell sees its input end, and removes it."""
    folder = os.path.join(tempfile.gettempdir(), f"tfreplay-python-{uuid.uuid4().hex}")
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _; exec rm -rf -- "$0"', folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": "/usr/bin:/bin"},
        start_new_session=True,
    ) as sweeper:
        try:
            os.mkdir(folder, 0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            sweeper.kill()  # A forked child may be holding its input open.


class Running:
    """A command whose standard output is being read."""

    def __init__(self, process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
        assert process.stdout is not None
        self.output = process.stdout
        self._process = process
        self._log = log
        self.log = ""  # Its standard error, once it has finished.

    def finish(self, is_verbose: bool = False) -> int:
        """Returns the exit status, or raises Error if there is no result to go with it."""
        waited = self._process.wait()
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")
        # Where SIGCHLD is ignored, `wait` gives 0 for any child. So the program tells its status.
        told = _TOLD_STATUS.search(log)
        if told is None:
            how = f"signal {-waited}" if waited < 0 else "an unknown cause"
            raise Error(f"tfreplay was ended by {how}, with no result\n{log}".strip())
        status, log = int(told[1]), log[: told.start()]
        self.log = log
        if status == _BAD_USAGE:
            raise Error(log.rpartition(_PREFIX + "error: ")[2].strip())
        if is_verbose:
            sys.stderr.write(log)
        for line in log.splitlines():
            if line.startswith(_PREFIX + "warning: ") and not is_verbose:
                warnings.warn(line.partition("warning: ")[2], stacklevel=4)
        return status


@contextlib.contextmanager
def running(words: Sequence[str]) -> Iterator[Running]:
    """The command ends when this does, even if Python is killed."""
    environment = {
        **os.environ,
        "TFREPLAY_TF": os.environ.get("TFREPLAY_TF") or sys.executable,
        "TFREPLAY_END_WITH_READER": "1",
        "NO_COLOR": "1",
    }
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                [program(), *words],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
            )
        except OSError as error:
            raise cannot_start(error) from None
        with process:
            try:
                yield Running(process, log)
            finally:
                process.terminate()


def output_of(words: Sequence[str]) -> bytes:
    with running(words) as command:
        output = command.output.read()
        command.finish()
    return output
