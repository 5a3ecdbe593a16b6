"""Past a limit comes a clear refusal, under a cap on memory and processor time."""

import resource

import pytest
from harness import Workspace


@pytest.fixture(scope="module")
def claims(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("claims"))
    work.copy_files_of("huge_claims.py")
    return work


def capped(gigabytes):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (gigabytes << 30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    return {"preexec_fn": cap}


@pytest.mark.parametrize("log", ["shape.log", "shapes.log", "calls.log"])
def test_a_few_values_do_not_fill_memory(claims, log):
    summary = claims.json("inspect", log, **capped(1))
    assert "more than a short list may" in summary["losses"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["bomb.log.gz"], "over 100 times its size"),
        (["plain.pbtxt", "--input", "bomb.npz"], "over 100 times its size"),
        (["plain.pbtxt", "--input", "x=shape.npy"], "cut short"),
        (["plain.pbtxt", "--input", "x=rank.npy"], "10000 dimensions"),
        (["nested.pbtxt"], "too deep"),
    ],
    ids=["gzip", "npz", "shape", "rank", "nesting"],
)
def test_a_small_file_that_claims_much(claims, words, message):
    assert message in claims.refused("inspect", *words, **capped(1))


@pytest.mark.parametrize("command", ["run", "compare", "watch"])
@pytest.mark.parametrize(("graph", "message"), [("ring", "cycle"), ("calls", "over 500 deep")])
def test_a_graph_without_end(claims, command, graph, message):
    result = claims.tfreplay(
        command, f"{graph}.pbtxt", "--fetch", "y", status=(1, 2, 3), **capped(4)
    )
    assert message in result.stdout + result.stderr
