"""`watch`, its dumps, and `inspect` on them."""

import json
import math
import resource
import socket

import numpy as np
import pytest
from harness import (
    NEWEST,
    RECORDING,
    SHARED,
    environment,
    matrix,
    needs_shared,
    recorded_once,
)

BOTH = matrix(NEWEST, "conda-1.14")


@pytest.fixture(scope="module")
def small():
    """Its calls 4 and 5 take log([1, 2, 3] * x), for x = [1, 2, 3] and [4, 0, -1]."""
    return recorded_once("watched.py", "small") / RECORDING


def read_with_tensorflow(work, root, tf=NEWEST):
    return json.loads(work.run("tfdbg_peer.py", "read", root, tf=tf).stdout)


def test_summaries_of_feeds_variables_and_results(work, small):
    report = work.json("watch", small, "--calls", "4-", "--list")
    assert (report["verdict"], report["calls"]) == ("identical", 2)
    assert report["tensors"] == len(report["list"])
    seen = {(t["call"], t["node"]): t["summary"] for t in report["list"]}
    assert seen[4, "x"]["mean"] == 2 and seen[5, "x"]["zero"] == 1
    assert seen[4, "x"]["hash"] != seen[5, "x"]["hash"]
    assert seen[4, "layer/scaled/ReadVariableOp"] == seen[4, "x"]
    log = seen[5, "layer/log"]
    assert (log["nan"], log["negative_inf"], log["max"]) == (1, 1, pytest.approx(math.log(4)))
    assert (report["first_nan_or_inf"]["call"], report["first_nan_or_inf"]["node"]) == (
        5,
        "layer/log",
    )
    assert "first NaN or infinity: call 5, layer/log:0" in work.tfreplay("watch", small).stdout


@pytest.mark.parametrize(
    ("flags", "nodes"),
    [
        (["--node", "^layer/(log|scaled)$"], {"layer/scaled", "layer/log"}),
        (["--op", "Log", "--op", "Sum"], {"layer/log", "total"}),
        (["--node", "layer", "--op", "Mul"], {"layer/scaled"}),
        (["--node", "^weights$"], {"layer/scaled/ReadVariableOp"}),
        (["--dtype", "int32"], {"Const"}),
    ],
)
def test_choosing(work, small, flags, nodes):
    report = work.json("watch", small, "--calls", "4-", *flags)
    assert {row["node"] for row in report["nodes"]} == nodes
    assert report["tensors"] == 2 * len(nodes)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--node", "layer/lgo", "--values"], "did you mean layer/log"),
        (["--node", "log", "--op", "Conv"], "--op Conv matches nothing"),
        (["--node", "log", "--op", "Sum"], "both"),
        (["--node", "*log"], "not a valid regular expression"),
        (["--dtype", "float"], "did you mean float"),
        (["--dtype", "string"], "matches no tensor"),
        (["--to", "http://x"], "not a valid debug URL"),
        (["--to", "grpc://localhost"], "no host and port"),
        (["--gated"], "needs a server"),
        (["--calls", "1-2"], "nothing to watch"),
    ],
)
def test_bad_usage_leaves_nothing(work, small, flags, message):
    assert message in work.refused("watch", small, *flags)
    assert [path.name for path in work.folder.iterdir()] == ["tmp"]


@pytest.mark.parametrize("tf", BOTH)
def test_each_iteration_of_a_loop(work, tf):
    work.copy_recording("watched.py", "loop", tf=tf)
    flags = ["--tf", environment(tf), "--calls", 3]
    report = work.json("watch", "run.tfreplay", *flags, "--node", "double$", "--list")
    assert [(t["iteration"], t["summary"]["max"]) for t in report["list"]] == [
        (0, 6),
        (1, 12),
        (2, 24),
    ]
    work.tfreplay("watch", "run.tfreplay", *flags, "--to", "file://dump")
    assert "loop/double:0" in read_with_tensorflow(work, "dump", tf)["tensors"]


def test_a_node_that_was_fused_away(work):
    work.record("watched.py", "fused")
    report = work.json("watch", "run.tfreplay", "--node", "^product$")
    assert [(entry["node"], entry["stand_in"]) for entry in report["stand_ins"]] == [
        ("product", "relu")
    ]
    assert [(row["node"], row["max"]) for row in report["nodes"]] == [("relu", 9)]
    unfused = work.json("watch", "run.tfreplay", "--node", "^product$", "--set", "grappler=off")
    assert (unfused["stand_ins"], unfused["nodes"][0]["max"]) == ([], 8)


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.4"))
def test_inside_functions(work, tf):
    work.record("behaviours/control_flow.py", tf=tf)
    flags = ["--tf", environment(tf), "--list", "--to", "file://dump"]
    report = work.json("watch", "run.tfreplay", *flags)
    assert report["verdict"] == "identical"
    draws = [t for t in report["list"] if t["op"] == "RandomUniform"]
    assert sorted(t["iteration"] for t in draws) == sorted([*range(3), *range(12)])
    root = f"dump/run_{draws[-1]['call']}"
    assert draws[-1]["node"] + ":0" in read_with_tensorflow(work, root, tf)["tensors"]


def test_stand_ins_in_a_keras_step_are_the_fused_kernels(work):
    work.copy_recording("behaviours/keras_fit.py")
    report = work.json("watch", "run.tfreplay", "--op", "^(MatMul|BiasAdd)$")
    assert report["stand_ins"] and all("Fused" in e["stand_in_op"] for e in report["stand_ins"])


def test_denormal_numbers_are_not_zeros(work):
    work.record("watched.py", "tiny")
    (row,) = work.json("watch", "run.tfreplay", "--calls", 3, "--node", "denormal")["nodes"]
    assert (row["zero"], row["min"], row["max"]) == (0, 2.0**-149, 3 * 2.0**-149)


def test_a_model(work):
    work.copy_files_of("measured.py", "fold")
    flags = ["fold.pb", "--input", "x=x.npy", "--fetch", "y"]
    # Fetching the softmax would turn the -200 into -inf.
    assert work.json("watch", *flags)["outputs"] == [{"tensor": "y:0", "values": [-200, 0]}]
    assert work.json("watch", *flags, "--set", "grappler=off")["first_nan_or_inf"]["op"] == "Log"


@pytest.mark.parametrize("tf", BOTH)
def test_tensorflow_opens_our_dump_and_we_open_its(work, tf):
    work.copy_recording("watched.py", "large", tf=tf)
    work.tfreplay("watch", "run.tfreplay", "--tf", environment(tf), "--to", "file://ours")
    work.run("watched.py", "large", f"file://{work / 'theirs'}", tf=tf)
    ours, theirs = (read_with_tensorflow(work, root, tf) for root in ("ours", "theirs"))
    assert len(theirs["tensors"]) == 4 and theirs["tensors"].items() <= ours["tensors"].items()
    assert ours["fetches"] == theirs["fetches"] == ["total:0"]
    assert ours["inputs"]["total"] == theirs["inputs"]["total"]

    for root in ("ours", "theirs"):
        report = work.json("inspect", root, "--node", "^(wide|words|closed|total)$", "--summary")
        listed = {t["node"]: t for t in report["list"]}
        assert report["list"][-1]["node"] == "total" and report["complete"]
        assert (listed["wide"]["shape"], listed["wide"]["summary"]["mean"]) == ([12_500_000], 1)
        words = work.json("inspect", root, "--print", "words[-3:]")["list"][0]
        assert words["values"] == ["c", "ab", "c"]
        around = work.json("inspect", root, "--neighbours", "wide")["neighbours"]
        assert (around["op"], len(around["inputs"]), around["consumers"]) == ("Tile", 2, ["Max"])


@pytest.mark.parametrize("url", ["watch.tfdump", "file://folder"])
def test_inspecting_a_dump(work, small, url):
    report = work.json("watch", small, "--calls", "4-", "--list", "--to", url)
    dump = url.removeprefix("file://")
    listed = work.json("inspect", dump, "--summary")["list"]
    assert [(t["run"], t["node"], t["summary"]) for t in listed] == [
        (t["call"], t["node"], t["summary"]) for t in report["list"]
    ]
    bad = work.json("inspect", dump, "--nan")["list"]
    assert [(t["run"], t["node"]) for t in bad] == [(5, "layer/log"), (5, "total")]
    assert "\n  0 -3\n" in work.tfreplay("inspect", dump, "--print", "layer/scaled:0[1:]").stdout
    around = work.json("inspect", dump, "--neighbours", "layer/scaled")["neighbours"]
    assert "x" in around["inputs"] and around["consumers"] == ["layer/log"]
    work.tfreplay("inspect", dump, "--calls", 4, "--outdir", "out")
    np.testing.assert_array_equal(np.load(work / "out/layer_scaled.npy"), [1, 4, 9])
    assert "did you mean" in work.refused("inspect", dump, "--print", "layer/scale")
    assert "outside a dimension" in work.refused("inspect", dump, "--print", "x[3]")

    assert "--force" in work.refused("watch", small, "--to", url)
    work.tfreplay("watch", small, "--calls", 5, "--node", "total", "--to", url, "--force")
    assert work.json("inspect", dump)["tensors"] == 1


def test_a_damaged_dump_gives_what_is_sound(work, small):
    work.tfreplay(
        "watch", small, "--calls", "4-", "--values", "--to", "whole", "--to", "file://folder"
    )
    (work / "cut").write_bytes((work / "whole").read_bytes()[:-100])
    whole, cut = (work.json("inspect", name) for name in ("whole", "cut"))
    assert whole["complete"] and not cut["complete"] and 0 < cut["tensors"] < whole["tensors"]
    victim = next(work.folder.glob("folder/run_5/*/total_0_*"))
    victim.write_bytes(victim.read_bytes()[:-3])
    assert not work.json("inspect", "folder", "--verify", status=3)["complete"]
    report = work.json("inspect", "folder", "--nan")
    assert not report["complete"] and [t["node"] for t in report["list"]] == ["layer/log"]
    assert "tfreplay inspect" in work.refused("replay", "whole")


def test_long_and_odd_names(work):
    work.record("watched.py", "odd")
    work.tfreplay(
        "watch", "run.tfreplay", "--calls", 3, "--dtype", "float32", "--to", "file://deep/er/dump"
    )
    assert not list(work.folder.parent.glob("escaped*")) + list(work.folder.glob("**/escaped*"))
    assert len(read_with_tensorflow(work, "deep/er/dump")["tensors"]) == 4
    names = [t["node"] for t in work.json("inspect", "deep/er/dump", "--list")["list"]]
    assert names[:3] == ["x", "long" * 100, "a/../../../../escaped"]
    around = work.json("inspect", "deep/er/dump", "--neighbours", names[1])["neighbours"]
    assert around["consumers"] == [names[2]]


@pytest.mark.parametrize("url", ["file://dump", "dump"])
def test_the_disk_budget_counts_real_bytes(work, small, url):
    def on_disk():
        return sum(
            p.stat().st_size for p in [work / "dump", *(work / "dump").rglob("*")] if p.is_file()
        )

    whole = work.json("watch", small, "--to", url)
    assert on_disk() <= whole["disk_bytes"] <= on_disk() + 100
    limit = on_disk() * 3 // 4
    for flags, env in (["--max-bytes", limit], {}), ([], {"TFDBG_DISK_BYTES_LIMIT": limit}):
        report = work.json("watch", small, "--to", url, "--force", *flags, env=env, status=1)
        assert len(report["errors"]) == 1 and "disk budget" in report["errors"][0]
        assert on_disk() <= limit
        kept = work.json("inspect", "dump")
        assert 0 < kept["tensors"] < whole["tensors"] and not kept["complete"]


def test_a_url_that_fails_does_not_stop_the_others(work, small):
    (work / "file").write_text("")
    unheard = socket.socket()
    unheard.bind(("127.0.0.1", 0))
    dead = f"grpc://127.0.0.1:{unheard.getsockname()[1]}"
    urls = ["file://file/below", "/dev/full", "memcbk://nobody", dead, "good"]
    flags = [word for url in urls for word in ("--to", url)]
    report = work.json("watch", small, "--calls", 4, *flags, "--connect-timeout", 0.2, status=1)
    assert sorted(error.split(": ")[0] for error in report["errors"]) == sorted(urls[:4])
    assert work.json("inspect", "good")["tensors"] == report["tensors"] > 0


def test_a_write_that_is_cut_short_is_reported_and_leaves_no_stump(work):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000_000, 20_000_000))

    work.copy_recording("watched.py", "large")
    flags = ["--node", "wide$", "--to", "file://dump"]
    result = work.tfreplay("watch", "run.tfreplay", *flags, preexec_fn=limit_files, status=1)
    assert "File too large" in result.stderr and not list(work.folder.glob("dump/*/wide*"))


@pytest.mark.parametrize(
    "program",
    [
        pytest.param(name, marks=needs_shared)
        for name in ("gp_callables", "serving_loop", "cnn_training", "queue_pipeline", "keras_fit")
    ],
)
def test_watching_everything_changes_no_result(work, program):
    work.record(SHARED / f"programs/{program}.py", flags=["--strict"])
    report = work.json("watch", "run.tfreplay")
    assert report["verdict"] == "identical" and report["tensors"] > report["calls"]
