"""Records the test files that other libraries ship, and replays them. It is `make libraries`.

A file passes if it ends recorded as it does unrecorded, replays `identical` with nothing unchecked
on its own TensorFlow, and exits 0 on another. None of the libraries' code is in this repository.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TFREPLAY = Path(os.environ.get("TFREPLAY_BUILD", ROOT / "build")) / "bin/tfreplay"
FOLDERS = [
    "sonnet",
    "tensorflow_recommenders",
    "tf_slim",
    "tensorflow_graphics/math",
    "tensorflow_graphics/image",
    "tensorflow_graphics/geometry",
    "tensorflow_lattice",
]
# A file that takes longer unrecorded is left out, so that the whole run takes under an hour.
LONGEST_SECONDS = 40
FEWEST_FILES = 100
PATIENCE_SECONDS = 10 * LONGEST_SECONDS


@dataclass(frozen=True)
class Setup:
    own: Path
    other: Path
    folder: Path


def environment(name: str) -> Path:
    return Path(subprocess.check_output([ROOT / "tools/environment", name], text=True).strip())


def run(command: list[str | Path], folder: Path, seconds: int) -> subprocess.CompletedProcess[str]:
    """Exits 124 if it takes too long."""
    return subprocess.run(
        ["timeout", "-k", "5", str(seconds), *command],
        cwd=folder,
        env={**os.environ, "TF_USE_LEGACY_KERAS": "1", "TEST_TMPDIR": str(folder / "tmp")},
        capture_output=True,
        text=True,
        errors="replace",
    )


def ending(tests: subprocess.CompletedProcess[str]) -> list[str]:
    """The exit status, how many tests ran, and the ones that did not pass."""
    lines = re.findall(r"^Ran \d+|^OK.*|^FAILED.*|^(?:ERROR|FAIL): \S+", tests.stderr, re.M)
    return [f"exit {tests.returncode}", *sorted(lines)]


def replay_fault(folder: Path, tensorflow: Path, verdicts: list[str]) -> str | None:
    replay = run(
        [TFREPLAY, "replay", "run.tfreplay", "--json", "--tf", tensorflow], folder, PATIENCE_SECONDS
    )
    (folder / f"{tensorflow.name}.json").write_text(replay.stdout)
    if not replay.stdout:
        return f"exit {replay.returncode} on {tensorflow.name}: {replay.stderr.strip()[-300:]}"
    report = json.loads(replay.stdout)
    reasons = [*report["findings"], *report["coverage"]["unchecked"]]
    if (
        replay.returncode == 0
        and report["verdict"] in verdicts
        and not report["coverage"]["unchecked"]
    ):
        return None
    return f"{report['verdict']} on {tensorflow.name}: {reasons[0]['message'] if reasons else ''}"


def try_file(module: str, setup: Setup) -> tuple[str, str]:
    """Whether it `passed`, `failed` or was `left out`, and why."""
    folder = setup.folder / module
    folder.mkdir(parents=True, exist_ok=True)
    command: list[str | Path] = [setup.own / "bin/python", "-m", module]
    kept = folder / "unrecorded.json"
    if not kept.exists():
        kept.write_text(json.dumps(ending(run(command, folder, LONGEST_SECONDS))))
    expected = json.loads(kept.read_text())
    if expected[0] == "exit 124" or not any(line.startswith("Ran") for line in expected):
        return "left out", f"unrecorded, it does not finish its tests ({expected[0]})"
    recorded = run(
        [TFREPLAY, "record", "--force", "-o", "run.tfreplay", "--", *command],
        folder,
        PATIENCE_SECONDS,
    )
    (folder / "record.log").write_text(recorded.stderr)
    if ending(recorded) != expected:
        return "failed", f"recorded, it ends with {ending(recorded)}, not {expected}"
    inspected = run([TFREPLAY, "inspect", "run.tfreplay", "--json"], folder, PATIENCE_SECONDS)
    summary = json.loads(inspected.stdout)
    if not summary["signatures"] and not summary["losses"]:
        return "left out", "it runs no op"
    faults = [
        replay_fault(folder, setup.own, ["identical"]),
        replay_fault(folder, setup.other, ["identical", "close"]),
    ]
    return ("failed", "; ".join(filter(None, faults))) if any(faults) else ("passed", "")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the modules that match")
    parser.add_argument("--keep", type=Path, help="keep recordings here, and reuse unrecorded runs")
    flags = parser.parse_args()
    own = environment("libraries")
    (packages,) = own.glob("lib/*/site-packages")
    modules = [
        ".".join(path.relative_to(packages).with_suffix("").parts)
        for name in FOLDERS
        for path in sorted((packages / name).rglob("*_test.py"))
    ]
    modules = [module for module in modules if re.search(flags.pattern, module)]
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        setup = Setup(own, environment("wheel-newest"), Path(flags.keep or scratch).resolve())
        results = pool.map(lambda module: try_file(module, setup), modules)
        for module, (outcome, reason) in zip(modules, results, strict=True):
            print(f"{outcome}: {module}{': ' if reason else ''}{reason}", flush=True)
            outcomes[outcome] += 1
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
    enough = 1 if flags.pattern else FEWEST_FILES
    return 0 if outcomes["passed"] >= enough and not outcomes["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
