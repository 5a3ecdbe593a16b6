"""Runs clang-tidy on each unit whose content, headers or checks changed since it passed.

The build compiles each folder as one unit that includes its files (see cmake/units.cmake). Some
checks see only the main file, so clang-tidy gets its own database, in which each unit is the text
of those files. Its findings are then given the files' own names and lines.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
GENERATED = BUILD / "generated"
DATABASE = BUILD / "tidy"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfreplay/tidy"
TIDY = ["clang-tidy-14", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]
MARK = "// File: "


def members_of(unit: Path) -> list[Path]:
    folder = ROOT / unit.parent.relative_to(BUILD)
    return [folder / name for name in re.findall(r'#include "(.+)"', unit.read_text())]


def spelled_out(entry: dict[str, str]) -> dict[str, str]:
    """The entry for a copy of the unit that holds the text of its files, each under its name."""
    unit = Path(entry["file"])
    copy = DATABASE / unit.name
    parts = [f"{MARK}{path.relative_to(ROOT)}\n{path.read_text()}" for path in members_of(unit)]
    copy.write_text("".join(parts))
    return {**entry, "file": str(copy), "command": entry["command"].replace(str(unit), str(copy))}


def in_own_files(output: str, checked: str) -> str:
    """Renames each place in a spelled-out unit to the place in the file that it came from."""
    lines = Path(checked).read_text().splitlines()
    marks = [number for number, line in enumerate(lines, 1) if line.startswith(MARK)]

    def rename(place: re.Match[str]) -> str:
        start = max(number for number in marks if number <= int(place[1]))
        return f"{lines[start - 1].removeprefix(MARK)}:{int(place[1]) - start}"

    return re.sub(re.escape(checked) + r":(\d+)", rename, output) if marks else output


def fingerprint(entry: dict[str, str]) -> str:
    """Covers the command and the text of every file read, wherever the checkout is."""
    command = shlex.split(entry["command"])
    del command[command.index("-o") : command.index("-o") + 2]
    rule = subprocess.check_output([*command, "-M"], cwd=entry["directory"], text=True)
    inputs = [Path(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", ""))[1:]]
    digest = hashlib.sha256(shlex.join(TIDY + command).replace(str(ROOT), "").encode())
    for path in [*sorted(ROOT.glob("*/.clang-tidy")), ROOT / ".clang-tidy", *inputs]:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def passes(entry: dict[str, str]) -> bool:
    stamp = PASSED / fingerprint(entry)
    if stamp.exists():
        return True
    result = subprocess.run(
        [*TIDY, "-p", str(DATABASE), entry["file"]], capture_output=True, text=True, check=False
    )
    if result.returncode == 0:
        stamp.touch()
    else:
        print(in_own_files(result.stdout or result.stderr, entry["file"]), flush=True)
    return result.returncode == 0


def program_entries() -> list[dict[str, str]]:
    """The C and C++ test programs, which the tests compile against TensorFlow's own headers."""
    wheel = subprocess.check_output([ROOT / "tools/environment", "wheel-newest"], text=True).strip()
    includes = next(Path(wheel).glob("lib/python3.*/site-packages/tensorflow/include"))
    compilers = {".c": ["gcc"], ".cc": ["g++", "-std=c++17"]}
    entries = []
    for path in sorted([*ROOT.glob("tests/programs/*.c*"), *ROOT.glob("examples/cpp/*.cc")]):
        source, compiler = str(path), compilers[path.suffix]
        if path.parent.name == "cpp":
            compiler = ["g++", "-std=c++20", f"-I{ROOT / 'include'}"]
        command = shlex.join([*compiler, "-isystem", str(includes), "-o", "unused.o", "-c", source])
        entries.append({"directory": str(BUILD), "file": source, "command": command})
    return entries


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    ours = [entry for entry in entries if not Path(entry["file"]).is_relative_to(BUILD)]
    DATABASE.mkdir(exist_ok=True)
    ours += [
        spelled_out(entry)
        for entry in entries
        if entry["file"].endswith("_unit.cc") and not Path(entry["file"]).is_relative_to(GENERATED)
    ]
    ours += program_entries()
    (DATABASE / "compile_commands.json").write_text(json.dumps(ours))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(passes, ours)).count(False)
    print(f"clang-tidy: {failed} of {len(ours)} units have findings.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
