"""Measures recording and replay beside their peers, in one run; see docs/performance.md.

Usage: run.py [PART]...
"""

import os
import sys
import tempfile

import conversions
import datasets
import eager
import explaining
import false_alarms
import files
import growth
import pages
import production
import rounding
import scale
import sessions
import tensors
import traces
import watching

MODULES = [production, sessions, eager, tensors, files, scale, growth, traces, pages, watching]
MODULES += [explaining, false_alarms, datasets, rounding, conversions]
PARTS = {module.__name__: module.rows for module in MODULES}

if __name__ == "__main__":
    print("| Work; peer | tfreplay | Peer | Ratio | Target |\n|---|--:|--:|--:|---|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or PARTS:
            for row in PARTS[part]():
                print(row, flush=True)
