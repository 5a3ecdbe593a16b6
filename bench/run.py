"""Measures recording and replay beside their peers, in one run; see docs/performance.md.

Usage: run.py [sessions] [eager]
"""

import os
import sys
import tempfile

import eager
import sessions

PARTS = {"sessions": sessions.rows, "eager": eager.rows}

if __name__ == "__main__":
    print("| Work; peer | tfreplay | Peer | Ratio | Target |\n|---|--:|--:|--:|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or PARTS:
            for row in PARTS[part]():
                print(row, flush=True)
