"""The benchmark's rows for opening a report in Chromium."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measuring import HERE, OURS, RECORD, TFREPLAY, Row, interleaved, seconds

CHROMIUM = [
    "chromium",
    "--headless",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--user-data-dir=profile",
    "--screenshot=page.png",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
COMMANDS = {"replay": ["--tf", sys.executable], "inspect": []}


def write_pages(calls: int) -> dict[str, Path]:
    seconds([*RECORD, sys.executable, str(HERE / "scale_workload.py"), "calls", str(calls)])
    pages = {command: Path(f"{command}-{calls}.html").resolve() for command in COMMANDS}
    for command, flags in COMMANDS.items():
        seconds([TFREPLAY, command, str(OURS), *flags, "--html", str(pages[command])])
    return pages


def opening_row(command: str, many: Path, few: Path) -> Row:
    ours, peer = interleaved(
        lambda: seconds([*CHROMIUM, many.as_uri()]) * 1e3,
        lambda: seconds([*CHROMIUM, few.as_uri()]) * 1e3,
    )
    return Row(f"Opening `{command}`'s page of 100,000 calls; of 100", ours, peer, "ms", 2)


def rows() -> Iterator[Row]:
    subprocess.run([HERE.parent / "tools/install-packages", "browser"], check=True)
    many, few = write_pages(100_000), write_pages(100)
    for command in COMMANDS:
        yield opening_row(command, many[command], few[command])
