"""Workers that fork from one loaded TensorFlow, since loading takes longer than most replays.

The server is tfreplay's own fork server, kept for the whole run. Run as a program, this file stands
in for tfreplay-worker: it has the server fork a real one on its descriptors, and ends as that did.
Asked to be a fork server itself, it passes each request on. For any other library or environment,
or an unconfined worker, it becomes a new tfreplay-worker instead.
src/ipc/fork_messages.h has the protocol.

The fork is no descendant of tfreplay, and a signal that stops the stand-in does not stop it. So a
test of the worker's process, or of holding it still, needs new workers.
"""

import marshal
import os
import signal
import socket
import struct
import sys

SERVER = "PRELOADED_WORKER_SOCKET"
# They differ from test to test, and TensorFlow reads none of them while it loads.
UNREAD = {SERVER, "TMPDIR", "PYTEST_CURRENT_TEST", "TFREPLAY_TF", "TFREPLAY_LIBEXEC", "PWD", "_"}
WORKER_SOCKET = 3
DESCRIPTORS = (1, 2, WORKER_SOCKET, 4, 5, 6)
# What follows the libraries in an ipc::Start: for a fork server, and for a confined worker.
REST_OF_START = struct.pack("=?Q?????Q", False, 0, False, False, False, False, False, 0)
IS_CONFINED = b"\1"


def steering(environment):
    return {name: value for name, value in environment.items() if name not in UNREAD}


def libraries(library):
    """How an ipc::Start for a library that needs no libpython begins."""
    return b"".join(struct.pack("Q", len(text)) + text for text in (os.fsencode(library), b""))


class Server:
    """Leaving it ends the server, and waits for it."""

    def __init__(self, folder, worker, library, environment):
        import shlex  # Here, so that each stand-in starts quickly.
        import subprocess

        self.folder = folder
        self.control, theirs = socket.socketpair()
        with theirs:
            command = ["sh", "-c", 'exec "$0" --fork-server 3<&0 </dev/null', worker]
            self.process = subprocess.Popen(command, env=environment, stdin=theirs)
        self.control.sendall(libraries(library) + REST_OF_START)
        assert self.control.recv(1) == b"\1", "this TensorFlow cannot be forked"

        served = (str(worker), libraries(library), steering(environment))
        (folder / "served").write_bytes(marshal.dumps(served))
        stand_in = shlex.join([sys.executable, "-S", "-I", __file__, str(folder / "served")])
        (folder / "tfreplay-worker").write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
        (folder / "tfreplay-worker").chmod(0o700)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.control.close()
        self.process.wait()


def is_open(descriptor):
    return os.path.exists(f"/proc/self/fd/{descriptor}")


def be_fork_server(client, server):
    client.sendall(b"\1")
    while keepers := socket.recv_fds(client, 1, 1)[1]:
        socket.send_fds(server, [b"\0"], keepers)
        os.close(keepers[0])


def stand_in(served, *arguments):
    passed = [number if is_open(number) else 0 for number in DESCRIPTORS]
    with open(served, "rb") as file:
        worker, beginning, environment = marshal.load(file)
    expected = beginning + (REST_OF_START if arguments else IS_CONFINED)
    client = socket.socket(fileno=WORKER_SOCKET)
    start = client.recv(len(expected), socket.MSG_PEEK)
    if start != expected or steering(os.environ) != environment:
        os.execv(worker, [worker, *arguments])

    server = socket.socket(fileno=int(os.environ[SERVER]))
    if arguments:
        client.recv(len(expected))
        be_fork_server(client, server)
        return
    client.detach()
    keeper, theirs = socket.socketpair()
    with theirs:
        socket.send_fds(server, [b"\0"], [theirs.fileno()])
    for descriptor in passed:
        socket.send_fds(keeper, [b"\0"], [descriptor])
    for descriptor in set(passed):
        os.close(descriptor)  # tfreplay sees the worker's death when its sockets close.
    _pid, code, fatal = struct.unpack("iii", keeper.makefile("rb").read(12))
    if fatal and fatal != signal.SIGKILL:
        signal.signal(fatal, signal.SIG_DFL)
    if fatal:
        signal.raise_signal(fatal)
    os._exit(code)


if __name__ == "__main__":
    stand_in(*sys.argv[1:])
