"""Hands RunMetadata to the native program, which writes the timelines."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from tfreplay_launcher import program

from tfreplay._options import FilePath
from tfreplay._program import Error, cannot_start


def _warn(text: str) -> None:
    # Not `warnings`, which a filter could turn into a failure of the traced run.
    print(f"tfreplay: warning: {text}", file=sys.stderr)


class Timelines:
    """Thread-safe. A trace that cannot be written gives a warning, never an exception."""

    def __init__(self, name: str, folder: FilePath, each_time: bool) -> None:
        words = ["bridge-timelines", "--name", name, "--folder", os.path.abspath(folder)]
        self._words = [program(), *words, *["--each"] * each_time]
        self._lock = threading.Lock()
        self._is_failing = False
        self._start()

    def _start(self) -> None:
        self._owner = os.getpid()  # A forked child starts a writer of its own.
        self._is_in_step = False  # Whether every answer of the writer has been read.
        pipe = subprocess.PIPE
        try:
            # In a session of its own, it outlives a Ctrl-C that the program handles.
            self._process = subprocess.Popen(
                self._words, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise cannot_start(error) from None
        self._read_answer()
        self._is_in_step = True

    def _read_answer(self) -> Path | None:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            log = self._process.communicate()[1].decode(errors="replace")
            raise Error(log.rpartition("error: ")[2].strip() or "the writer of timelines ended")
        answer = json.loads(line)
        for warning in answer["warnings"]:
            _warn(warning)
        return Path(answer["file"]) if answer["file"] else None

    def write(self, name: str, start_ns: int, end_ns: int, metadata: bytes) -> Path | None:
        head = {"name": name, "start_ns": start_ns, "end_ns": end_ns, "bytes": len(metadata)}
        with self._lock:
            try:
                if self._owner != os.getpid() or not self._is_in_step:
                    self._stop()
                    self._start()
                assert self._process.stdin is not None
                self._is_in_step = False  # Until the answer, which an interrupt may leave unread.
                self._process.stdin.write(json.dumps(head).encode() + b"\n" + metadata)
                self._process.stdin.flush()
                path = self._read_answer()
            except (OSError, Error) as error:
                if not self._is_failing:
                    _warn(f"a trace was lost: {error}")
                self._is_failing = True
                return None
            self._is_in_step, self._is_failing = True, False
            return path

    def _stop(self) -> None:
        if self._owner == os.getpid():
            self._process.kill()
            with contextlib.suppress(OSError, ValueError):
                self._process.communicate()

    def close(self) -> None:
        with self._lock:
            self._stop()
