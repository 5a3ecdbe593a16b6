"""The benchmark's rows for `watch`, `listen` and `inspect` on dumps."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measuring import HERE, OURS, TFREPLAY, Row, interleaved

WORKLOAD = [sys.executable, str(HERE / "watch_workload.py")]
NODES = 200


def workload(*arguments: object, prefix: tuple[str, ...] = ()) -> float:
    command = [*prefix, *WORKLOAD, *map(str, arguments)]
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    subprocess.run([TFREPLAY, *arguments], check=True, stdout=quiet, stderr=quiet)
    return time.perf_counter() - start


def summary_row(floats: int, size: str) -> Row:
    runs, few = 2000, 20
    record = (TFREPLAY, "record", "--force", "-o", str(OURS), "--")
    workload("chain", NODES, floats, runs, prefix=record)

    def ours() -> float:
        watch = ("watch", str(OURS), "--tf", sys.executable)
        return (seconds(*watch) - seconds(*watch, "--calls", f"1-{few}")) / (runs - few) * 1e3

    def theirs() -> float:
        shutil.rmtree("dump", ignore_errors=True)
        return workload("chain", NODES, floats, 30, f"file://{Path.cwd()}/dump") * 1e3

    own, peer = interleaved(ours, theirs)
    return Row(
        f"A call with 200 tensors of {size} summarised; stock `file://`", own, peer, "ms", 0.2
    )


def processor_seconds(pid: int) -> float:
    # The identifier of that process's CPU clock, as clock_getcpuclockid() makes it.
    return time.clock_gettime(~pid << 3 | 2)


def server_seconds(command: list[str], send: Callable[[str], float]) -> float:
    """The processor time that a server needs for what `send` sends, once it is up."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=subprocess.PIPE) as server:
        assert server.stderr is not None
        url = next(line for line in server.stderr if b"listening on" in line).split()[-1].decode()
        before = processor_seconds(server.pid)
        send(url)
        used = processor_seconds(server.pid) - before
        server.terminate()
    return used


def listen_row(what: str, nodes: int, floats: int, runs: int, per: float) -> Row:
    send = partial(workload, "chain", nodes, floats, runs)
    servers = [TFREPLAY, "listen", "--port", "0", "--quiet"], [*WORKLOAD, "serve"]
    own, peer = interleaved(*(partial(server_seconds, server, send) for server in servers))
    scale = 1e6 / (nodes * (runs + 1) * per)
    return Row(
        f"CPU of `listen` for {what}; the Python server", own * scale, peer * scale, "µs", 1 / 3
    )


def listing_row() -> Row:
    shutil.rmtree("dump", ignore_errors=True)
    workload("chain", 10_000, 64, 0, f"file://{Path.cwd()}/dump")
    own, peer = interleaved(
        partial(seconds, "inspect", "dump", "--list"), partial(workload, "open", "dump")
    )
    return Row("Listing 10,000 dumped tensors; `DebugDumpDir`", own * 1e3, peer * 1e3, "ms", 0.1)


def rows() -> Iterator[Row]:
    yield summary_row(64, "256 B")
    yield summary_row(16_384, "64 KiB")
    yield listen_row("a 256 B tensor", NODES, 64, 100, 1)
    yield listen_row("1 MB of 16 MB tensors", 4, 4_000_000, 10, 16)
    yield listing_row()
