"""A Python that has imported TensorFlow already, since that takes far longer than most programs.

A server imports it when the first program comes, makes no TensorFlow call, and forks a child for
each program. There is one server with the hook, for programs under `tfreplay record`, and one
without, so that TensorFlow's own answers owe nothing to the hook.

The child takes over the client's arguments, folder, environment and standard streams, and nothing
else. It is not the client's descendant, gets none of its signals, limits or namespaces, and is too
late for variables that TensorFlow reads at import. A test of such things needs a fresh Python.
"""

import contextlib
import gc
import marshal
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import types
from pathlib import Path

CLIENT = Path(__file__).with_name("preloaded_client.py")
READ_AFTER_IMPORT = {"TF_REPLAY_LOG_FILE"}


@contextlib.contextmanager
def running(folder, hook, environment):
    """Yields an executable that takes `PROGRAM ARGUMENT...` or `-c SOURCE ARGUMENT...`."""
    launcher = folder / "python"
    client = shlex.join([sys.executable, "-S", "-I", str(CLIENT), str(folder)])
    launcher.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    launcher.chmod(0o700)
    # The hook sleeps for good without an address. Each child brings its own before it is used.
    hooked = {**environment, "LD_PRELOAD": str(hook), "TFREPLAY_COLLECTOR": "none:none"}
    # Leaving closes a server's input, which ends it, and waits for it.
    with start_server(folder / "plain", environment), start_server(folder / "hooked", hooked):
        yield launcher


def start_server(address, environment):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(address))
        listener.listen()
        return subprocess.Popen(
            [sys.executable, __file__, str(listener.fileno())],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,  # So that sys.stdout is set up as for the programs' pipes.
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )


def preload():
    """Returns the variables that the imports have set."""
    before = dict(os.environ)
    gc.disable()
    import keras  # noqa: F401
    import tensorflow.compat.v1  # noqa: F401

    # Or each child's collections would walk, and so copy, all that was imported.
    gc.freeze()
    gc.enable()
    return dict(os.environ.items() - before.items())


class Child:
    def __init__(self, pid, client):
        self.pid, self.client, self.ending = pid, client, os.pidfd_open(pid)

    def close(self):
        self.client.close()
        os.close(self.ending)

    def finish(self):
        os.kill(self.pid, signal.SIGKILL)  # One that has ended keeps its status.
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with contextlib.suppress(OSError):
            self.client.send(str(status).encode())
        self.close()


def fork_for_each_client(listener):
    """Returns only in a child, with its client's request. Exits when the input ends."""
    children = []
    while True:
        # A client says nothing after its request, so it is readable only once it is gone.
        watched = [one for child in children for one in (child.client, child.ending)]
        ready, _, _ = select.select([sys.stdin, listener, *watched], [], [])
        for child in [one for one in children if {sys.stdin, one.client, one.ending} & set(ready)]:
            child.finish()
            children.remove(child)
        if sys.stdin in ready:
            os._exit(0)
        if listener not in ready:
            continue
        client, _ = listener.accept()
        request, streams, _, _ = socket.recv_fds(client, 1 << 20, 3)
        pid = os.fork()
        if pid == 0:
            for inherited in (listener, client, *children):
                inherited.close()
            return streams, *marshal.loads(request)
        for stream in streams:
            os.close(stream)
        children.append(Child(pid, client))


def take_over(streams, folder, environment):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    for name, value in environment.items():
        if name.startswith("TF_") and name not in READ_AFTER_IMPORT and os.getenv(name) != value:
            sys.exit(f"TensorFlow may have read {name} at import; use a fresh Python")
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.modules["numpy"].random.seed()  # Python's own generator reseeds itself in a fork.


def run_as_main(arguments):
    """Unlike runpy, this leaves the program's globals alive until the interpreter shuts down."""
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if arguments[0] == "-c":
        name, source, home = "<string>", arguments.pop(1), ""
    else:
        name = main.__file__ = os.path.abspath(arguments[0])
        source, home = Path(name).read_bytes(), os.path.dirname(name)
    sys.argv = arguments
    sys.path[:1] = [home, *filter(None, os.getenv("PYTHONPATH", "").split(":"))]
    exec(compile(source, name, "exec"), vars(main))


def serve(listener):
    if sys.stdin in select.select([sys.stdin, listener], [], [])[0]:
        return
    set_by_imports = preload()
    streams, arguments, folder, environment = fork_for_each_client(listener)
    take_over(streams, folder, {**environment, **set_by_imports})
    run_as_main(arguments)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
