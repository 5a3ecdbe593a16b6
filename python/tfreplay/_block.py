"""Records a block of the running process, by loading the recorder's hook into it."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import subprocess
import tempfile
import threading
import warnings
from pathlib import Path
from typing import IO, TYPE_CHECKING, Iterator

from tfreplay_launcher import program

from tfreplay import _options
from tfreplay._options import FilePath, flags_of, path_word
from tfreplay._program import Error, cannot_start, check_overwrite

if TYPE_CHECKING:
    from typing_extensions import Unpack

# `tfreplay record` runs this in place of a program. It tells us the recorder's address, and ends
# with the status that we give it, or as if it had been killed with us.
_STAND_IN = 'echo "$TFREPLAY_COLLECTOR"; read -r status || kill -KILL $$; exit "$status"'
_WARNING = "tfreplay: warning: "
_one_block = threading.Lock()


def _hook() -> ctypes.CDLL:
    beside = Path(program()).resolve().parent.parent / "lib" / "tfreplay"
    path = Path(os.environ.get("TFREPLAY_LIBEXEC") or beside) / "libtfreplay_hook.so"
    try:
        hook = ctypes.CDLL(os.path.abspath(path))
    except OSError as error:
        raise Error(f"cannot load the recorder: {error}; use `tfreplay record`") from None
    hook.tfreplay_attach.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_size_t]
    hook.tfreplay_attach.restype = ctypes.c_bool
    return hook


def _earlier_config() -> bytes | None:
    """The eager context's ConfigProto, if the process has a context already."""
    from tensorflow.python.client.session import BaseSession
    from tensorflow.python.eager import context

    # isinstance() would load each lazy module that it meets.
    sessions = [one for one in gc.get_objects() if issubclass(type(one), BaseSession)]
    if any(not getattr(session, "_closed", True) for session in sessions):
        raise Error(
            "a Session that is older than the block is open, and its calls cannot be recorded; "
            "close it, make it inside the block, or use `tfreplay record`"
        )
    eager = context.context_safe()
    return eager.config.SerializeToString() if eager is not None and eager._initialized else None


def _start_recorder(words: list[str], log: IO[bytes]) -> subprocess.Popen[bytes]:
    try:
        # In a session of its own, it outlives the Ctrl-C that interrupts the block.
        return subprocess.Popen(
            [program(), "record", *words, "--", "/bin/sh", "-c", _STAND_IN],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            start_new_session=True,
        )
    except OSError as error:
        raise cannot_start(error) from None


def _finish(recorder: subprocess.Popen[bytes], status: int, log: IO[bytes]) -> list[str]:
    """Ends the stand-in with `status`, and returns the lines of the recorder's standard error."""
    recorder.communicate(b"%d\n" % status)
    log.seek(0)
    return log.read().decode(errors="replace").splitlines()


@contextlib.contextmanager
def recording(path: FilePath, **options: Unpack[_options.BlockOptions]) -> Iterator[Path]:
    """Records the TensorFlow calls that this process makes inside the `with` block.

    It gives the file's path. The file is whole after the block. It raises Error only on entry.
    """
    output = os.path.abspath(path)
    check_overwrite(path, options.get("force"))
    if not os.access(os.path.dirname(output), os.W_OK):
        raise Error(f"{os.fspath(path)} cannot be written; name a file in a folder of your own")
    words = ["-o", path_word(output), *flags_of(options, _options.BlockOptions, Path())]
    if "TFREPLAY_COLLECTOR" in os.environ or not _one_block.acquire(blocking=False):
        raise Error("this process is being recorded already; use only one recording at a time")
    with contextlib.ExitStack() as stack:
        stack.callback(_one_block.release)
        config, hook = _earlier_config(), _hook()
        log = stack.enter_context(tempfile.TemporaryFile())
        recorder = _start_recorder(words, log)
        assert recorder.stdout is not None
        address = recorder.stdout.readline().strip()
        if not address:
            raise Error("\n".join(_finish(recorder, 1, log)).rpartition("error: ")[2])
        if not hook.tfreplay_attach(address, config, len(config or b"")):
            _finish(recorder, 1, log)
            raise Error("this TensorFlow cannot be recorded; `tfreplay doctor` says which can")
        status, process = 1, os.getpid()
        try:
            yield Path(output)
            status = 0
        finally:
            # A forked child that leaves the block must not end its parent's recording.
            if os.getpid() == process:
                hook.tfreplay_detach()
                for line in _finish(recorder, status, log):
                    if line.startswith(_WARNING):
                        warnings.warn(line[len(_WARNING) :], stacklevel=3)
                if recorder.returncode != status:
                    warnings.warn(
                        f"the recorder failed, so {output} may be incomplete", stacklevel=3
                    )
