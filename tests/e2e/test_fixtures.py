"""What a release stored, every later one must open and replay. Never change these files.

tests/fixtures has a folder for each version of the format. All were recorded on TensorFlow 2.22.
Those of version 2 hold the kinds of record that it added.
"""

import json

import pytest
from harness import ROOT

FIXTURES = ROOT / "tests/fixtures"

# Calls, tensors and variables.
RECORDINGS = {
    "1/sessions.tfreplay": (20, 9, 7),
    "1/indexed.tfreplay": (20, 9, 7),
    "1/processes.tfreplay": (21, 6, 6),
    "1/eager.tfreplay": (14, 3, 6),
    "1/python.tfreplay": (6, 33, 0),
    "1/random.tfreplay": (10, 10, 0),
    "1/files.tfreplay": (24, 10, 0),
    "1/window.tfreplay": (7, 2, 2),
    "2/stretches.tfreplay": (19, 19, 6),
    "2/datasets.tfreplay": (22, 20, 0),
    "2/slices.tfreplay": (26, 13, 3),
    "2/tables.tfreplay": (4, 0, 4),
}
# These leave eager ops out, and run no function or graph.
ONLY_EAGER = {"1/random.tfreplay", "1/files.tfreplay", "1/window.tfreplay"}
STORED = {str(path.relative_to(FIXTURES)) for path in FIXTURES.glob("*/*.tfreplay")}


@pytest.mark.parametrize("name", sorted(STORED | set(RECORDINGS)))
def test_a_stored_recording_opens_whole_and_replays(work, name):
    counts = RECORDINGS[name]
    version = int.from_bytes((FIXTURES / name).read_bytes()[8:12], "little")
    assert name.startswith(f"{version}/")
    summary = work.json("inspect", FIXTURES / name)
    assert (summary["complete"], summary["calls"]["total"]) == (True, counts[0])
    flags = ["--accept", "unrecorded-eager-ops"] * (name in ONLY_EAGER)
    report = work.json("replay", FIXTURES / name, *flags)
    assert report["verdict"] in ("identical", "close")  # Another CPU may round otherwise.
    assert (report["tensors"]["compared"], report["variables"]["compared"]) == counts[1:]


def test_a_stored_index_says_what_its_records_do(work):
    for flags in ([], ["--calls", "5-9", "--list"]):
        quick = work.json("inspect", FIXTURES / "1/indexed.tfreplay", *flags)
        whole = work.json("inspect", FIXTURES / "1/indexed.tfreplay", "--verify", *flags)
        assert (quick.pop("verified"), whole.pop("verified")) == (False, True)
        assert quick == whole


def test_a_stored_dump_opens_whole(work):
    summary = work.json("inspect", FIXTURES / "1/watched.tfdump", "--outdir", "out")
    assert (summary["complete"], summary["tensors"]) == (True, 29)
    assert list((work / "out").rglob("*.npy"))


def test_no_cut_and_no_flipped_bit_of_a_real_recording_passes_for_whole(work):
    whole = (FIXTURES / "1/window.tfreplay").read_bytes()
    for at in range(0, len(whole), 7):
        (work / "all" / f"{at}").mkdir(parents=True)
        (work / f"all/{at}/cut.tfreplay").write_bytes(whole[:at])
        flipped = whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :]
        (work / f"all/{at}/flipped.tfreplay").write_bytes(flipped)
    sound = work.json("inspect", FIXTURES / "1/window.tfreplay", "--list")
    for path in (work / "all").rglob("*.tfreplay"):
        result = work.tfreplay("inspect", path, "--list", "--json", status=(0, 2))
        if result.returncode == 0 and json.loads(result.stdout)["complete"]:
            assert json.loads(result.stdout) == sound
