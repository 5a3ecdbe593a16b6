"""The `tfreplay` command of a wheel: it becomes the native program.

This is outside the package so that starting a command imports next to nothing.
"""

import os
import signal
import sys


def program() -> str:
    packaged = os.path.join(os.path.dirname(__file__), "tfreplay", "native", "bin", "tfreplay")
    return os.environ.get("TFREPLAY_PROGRAM") or packaged


def main() -> None:
    # A recorded program inherits all this, so Python's changes to it are undone.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    with open("/proc/self/environ", "rb") as original:
        entries = [entry.partition(b"=") for entry in original.read().split(b"\0")]
    environment = {name: value for name, equals, value in entries if name and equals}
    try:
        os.execve(program(), ["tfreplay", *sys.argv[1:]], environment)
    except OSError as error:
        print(
            f"tfreplay: error: cannot start {program()}: {error.strerror}; install tfreplay again",
            file=sys.stderr,
        )
        sys.exit(2)
