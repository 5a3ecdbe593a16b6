"""How often `tfreplay bench` calls a setup different from itself."""

import json
import subprocess
import sys
from collections.abc import Iterator

from measuring import OURS, TFREPLAY, Row

TRIALS = 40
PROGRAM = """
import numpy as np, tensorflow.compat.v1 as tf
tf.disable_v2_behavior()
x = tf.placeholder(tf.float32, [128, 128])
y = tf.reduce_sum(tf.tanh(x @ x) @ x)
with tf.Session() as session:
    for _ in range(200):
        session.run(y, {x: np.random.rand(128, 128)})
"""


def tfreplay(*arguments: str) -> bytes:
    return subprocess.check_output([TFREPLAY, *arguments], stderr=subprocess.DEVNULL)


def rows() -> Iterator[Row]:
    tfreplay("record", "--force", "-o", str(OURS), "--", sys.executable, "-c", PROGRAM)
    setups = ["--tf", sys.executable, "--base-tf", sys.executable]
    reports = [json.loads(tfreplay("bench", str(OURS), *setups, "--json")) for _ in range(TRIALS)]
    alarms = sum(report["change"] != "same" for report in reports)
    yield Row("`bench` calls a setup different from itself; trials", alarms, TRIALS, "", 0.05)
