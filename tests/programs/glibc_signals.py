"""Runs a command with glibc's own two signals as argv[1] says: "default" or "ignored"."""

import ctypes
import os
import signal
import sys

RT_SIGACTION = 13  # sigaction() refuses these signals.

action = (ctypes.c_long * 4)(signal.SIG_IGN if sys.argv[1] == "ignored" else signal.SIG_DFL)
for number in (32, 33):
    assert ctypes.CDLL(None).syscall(RT_SIGACTION, number, action, None, ctypes.c_size_t(8)) == 0
# Python ignores these for itself.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
os.execvp(sys.argv[2], sys.argv[2:])
