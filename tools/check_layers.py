"""Checks that each folder of src/ includes only from the rows above its own, and that what
crosses between the three programs stays behind the Runtime interface."""

import re
import sys
from pathlib import Path

ROWS = [
    ["core"],
    ["base"],
    ["ipc", "abi"],
    ["hook", "worker"],
    ["proto"],
    ["tensor"],
    ["graph", "interchange"],
    ["calls"],
    ["format", "model"],
    ["serving"],
    ["source", "tfdbg", "runtime"],
    ["session"],
    ["trace"],
    ["record", "replay"],
    ["pairing"],
    ["measure", "watch", "compare"],
    ["explain"],
    ["upgrade", "converted"],
    ["report"],
    ["cli"],
]
PROGRAMS = {"hook", "worker"}
ROW_OF = {folder: number for number, row in enumerate(ROWS) for folder in row}

# The folder that implements each public header. The others hold plain data, which any may use.
PUBLIC_HOMES = {"session.h": "session", "replay.h": "replay", "cluster.h": "measure"}
PUBLIC_HOMES |= {
    "compare.h": "explain",
    "tracer_session.h": "trace",
    "session_factory.h": "trace",
    "debug_publisher.h": "tfdbg",
}

# The hook, the worker and all above them share a process with TensorFlow, so they use libc alone.
LIBRARIES = re.compile(r"<(fmt/|google/|nlohmann/|CLI/|zstd|xxh_|toml|grpc|re2|zip|zlib)")
# Only these may know how the programs talk: the programs, the worker's client and the collector.
IPC_USERS = {"ipc", "hook", "worker", "runtime", "record"}
IPC = re.compile(r'\bipc::\w+|"ipc/[^"]+"|using namespace (?:tfreplay::)?ipc')
INCLUDE = re.compile(r'^#include ("(\w+)/([^"]+)"|<.+>)', re.MULTILINE)


def violations(folder: str, text: str) -> list[str]:
    """The includes in `text` that a file of `folder` may not have."""
    found = []
    for whole, used, name in INCLUDE.findall(text):
        home = PUBLIC_HOMES.get(name, "core") if used == "tfreplay" else used
        if not used:
            allowed = ROW_OF[folder] > ROW_OF["hook"] or not LIBRARIES.match(whole)
        else:
            is_above = ROW_OF.get(home, len(ROWS)) < ROW_OF[folder]
            allowed = home == folder or (is_above and home not in PROGRAMS)
        if not allowed:
            found.append(whole)
    return found


def ipc_leaks(text: str, private_headers: list[str]) -> list[str]:
    """What `text` has of ipc/, by name or through one of the runtime's own headers."""
    return IPC.findall(text) + [name for name in private_headers if name in text]


def check(root: Path) -> list[str]:
    problems = []
    private_headers = [
        f'"runtime/{path.name}"'
        for path in (root / "src/runtime").glob("*.h")
        if IPC.search(path.read_text())
    ]
    for path in sorted((root / "src").glob("*/*")):
        if path.parent.name not in ROW_OF:
            problems.append(f"{path}: its folder is in no row")
        elif path.suffix in (".cc", ".h"):
            wrong = violations(path.parent.name, path.read_text())
            problems += [f"{path}: may not include {include}" for include in wrong]
            if path.parent.name not in IPC_USERS:
                leaks = ipc_leaks(path.read_text(), private_headers)
                problems += [f"{path}: may not use {leak}; go through Runtime" for leak in leaks]
    for path in sorted((root / "include/tfreplay").glob("*.h")):
        for whole, used, _ in INCLUDE.findall(path.read_text()):
            if used not in ("", "tfreplay") or LIBRARIES.match(whole):
                problems.append(f"{path}: a public header may not include {whole}")
    return problems


if __name__ == "__main__":
    found = check(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent)
    print("\n".join(found) or "The layers hold.")
    sys.exit(bool(found))
