"""Reads a file of one name in each of several folders, as fast as it can."""

import os
from pathlib import Path

import tensorflow as tf

home = Path.cwd()
for number in range(20):
    (home / str(number)).mkdir()
    (home / str(number) / "text").write_text(str(number))
for number in range(20):
    os.chdir(home / str(number))
    assert tf.io.read_file("text") == str(number)
