"""The benchmark's rows for converted models."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from explaining import resident_bytes
from measuring import HERE, TFREPLAY, Row, interleaved, seconds

PROGRAMS = HERE.parent / "tests/programs"
# For each peer, its cases, and the converted op that is at fault in each.
CASES = {
    "polygraphy": {"floor_division": "Div", "missing_op": "Erfc", "nearest_pixel": "Resize"},
    "quantization_debugger": {"shared_scale": "CONCATENATION", "saturated": "QUANTIZE"},
}
PEER_NAMES = {"polygraphy": "Polygraphy", "quantization_debugger": "QuantizationDebugger"}
MOST_NODES = 3  # A tool that blames more has located nothing.


def timed(*command: str | Path) -> tuple[str, float]:
    start = time.perf_counter()
    output = subprocess.run(command, check=False, capture_output=True, text=True).stdout
    return output, time.perf_counter() - start


def run_program(name: str, *arguments: str) -> None:
    seconds([sys.executable, str(PROGRAMS / name), *arguments])


def blamed_by_us(case: str) -> tuple[list[str], float]:
    (file,) = Path(case).glob("model.*")
    source = [f"{case}/saved_model", "--input", f"x={case}/x.npy", "--tf", sys.executable]
    output, elapsed = timed(TFREPLAY, "explain", *source, "--converted", file, "--json")
    culprit = json.loads(output)["culprit"]
    return [node["op"] for node in culprit["converted"]["nodes"]] if culprit else [], elapsed


def blamed_by_peer(peer: str, case: str) -> tuple[list[str], float]:
    folder = subprocess.check_output([HERE.parent / "tools/environment", "peers"], text=True)
    python = Path(folder.strip()) / "bin/python"
    output, elapsed = timed(python, HERE / "conversion_peers.py", peer, case)
    return output.splitlines()[-1].split(), elapsed


def case_rows(peer: str) -> Iterator[Row]:
    cases = CASES[peer]
    run_program("conversions.py", *cases)
    found, times = [], []
    for results in (
        [blamed_by_us(case) for case in cases],
        [blamed_by_peer(peer, case) for case in cases],
    ):
        pairs = zip(results, cases.values(), strict=True)
        found.append(sum(op in ops and len(ops) <= MOST_NODES for (ops, _), op in pairs))
        times.append(sum(elapsed for _, elapsed in results))
    name = PEER_NAMES[peer]
    yield Row(f"Culprits found in {len(cases)} cases; {name}", found[0], found[1], "", None)
    yield Row(f"Time for those; {name}", times[0], times[1], "s", None)


def explain_with_peak(words: list[str]) -> tuple[float, float]:
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen([TFREPLAY, "explain", *words], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, resident_bytes(process.pid))
        time.sleep(0.05)
    if process.returncode != 1:
        raise RuntimeError("explain missed the planted fault")
    return time.perf_counter() - start, peak / 1e6


def resnet_rows(suffix: str) -> Iterator[Row]:
    run_program("damage_conversion.py", f"model.{suffix}", "inputs.npz", "0")
    words = ["saved_model", "--input", "inputs.npz", "--tf", sys.executable, "--converted"]
    peaks = []

    def explain() -> float:
        elapsed, megabytes = explain_with_peak([*words, f"0.{suffix}"])
        peaks.append(megabytes)
        return elapsed

    replay = [TFREPLAY, "replay", *words, f"model.{suffix}"]
    explaining, replaying = interleaved(explain, lambda: seconds(replay))
    what = f"`explain` on a damaged ResNet-50 in .{suffix}; a replay of the sound one"
    yield Row(what, explaining, replaying, "s", 20)
    yield Row("Memory to explain it, in all processes; the limit", max(peaks), 3000, "MB", 1)


def rows() -> Iterator[Row]:
    os.mkdir("conversions")
    with contextlib.chdir("conversions"):
        for peer in CASES:
            yield from case_rows(peer)
        run_program("public_conversions.py", "resnet")
        for suffix in ("onnx", "tflite"):
            yield from resnet_rows(suffix)
