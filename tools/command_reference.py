"""Prints docs/commands.md, from the built program's own help."""

import re
import subprocess
from pathlib import Path

TFREPLAY = Path(__file__).resolve().parent.parent / "build/bin/tfreplay"


def help_of(*command: str) -> str:
    return subprocess.check_output([TFREPLAY, *command, "--help"], text=True)


if __name__ == "__main__":
    print("# Commands\n\nGenerated from `--help` by `tools/command_reference.py`.")
    for name in re.findall(r"^  (\w+)  ", help_of(), re.MULTILINE):
        print(f"\n## {name}\n\n```\n{help_of(name)}```")
