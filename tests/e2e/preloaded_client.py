"""Stands in for `python`: has a server of preloaded_python.py run the program, and ends as it did.

usage: preloaded_client.py FOLDER (PROGRAM | -c SOURCE) ARGUMENT...
"""

import marshal
import os
import signal
import socket
import sys

folder, *arguments = sys.argv[1:]
with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as server:
    server.connect(f"{folder}/{'hooked' if 'TFREPLAY_COLLECTOR' in os.environ else 'plain'}")
    socket.send_fds(server, [marshal.dumps((arguments, os.getcwd(), dict(os.environ)))], [0, 1, 2])
    status = int(server.recv(16))
if status < 0:
    if -status != signal.SIGKILL:
        signal.signal(-status, signal.SIG_DFL)
    signal.raise_signal(-status)
sys.exit(status)
