"""Both ends of the gRPC protocol, against TensorFlow's own and against each other."""

import json
import queue
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from harness import NEWEST, PROGRAMS, environment, matrix

BOTH = matrix(NEWEST, "conda-1.14")
CORE_METADATA = b"\x32\x04\x12\x02{}"


def serve(work, tf, *wishes):
    server = work.start(PROGRAMS / "tfdbg_peer.py", "serve", *wishes, program=work.preloaded(tf))
    return server, f"grpc://127.0.0.1:{server.stdout.readline().strip()}"


def stop(listener):
    listener.send_signal(signal.SIGINT)
    return listener.communicate(timeout=60)


def type_in(listener, *lines):
    listener.stdin.write("".join(line + "\n" for line in lines))
    listener.stdin.flush()


@pytest.mark.parametrize("tf", BOTH)
def test_tensorflows_server_receives_from_us(work, tf):
    work.copy_recording("watched.py", "large", tf=tf)
    server, url = serve(work, tf, "wide=break", "words=open", "total=open")
    flags = ["--tf", environment(tf), "--to", url + "/path", "--gated"]
    report = work.json("watch", "run.tfreplay", *flags)
    seen = json.loads(server.communicate("")[0])
    assert (report["tensors"], report["verdict"]) == (3, "identical")
    assert dict(seen["tensors"]) == {
        "wide": [[12_500_000], "[1. 1. 1.]", "12500000.0"],
        "words": [[2_000_000], "abcab", 3_000_000],
        "total": [[], "[3.]", "3.0"],
    }
    assert seen["paths"] == ["/path"] and seen["graph_bytes"][0] > 5_000_000
    assert 4_000_000 < seen["largest_event"] <= 4000 * 1024
    assert seen["waits"][-1], "the result was made before the breakpoint was released"


@pytest.mark.parametrize("tf", BOTH)
def test_a_reply_overrides_the_value(work, tf):
    work.copy_recording("watched.py", "loop", tf=tf)
    server, url = serve(work, tf, "x=zero", "loop/double=open")
    flags = ["--tf", environment(tf), "--to", url, "--gated", "--calls", 3]
    report = work.json("watch", "run.tfreplay", *flags)
    seen = json.loads(server.communicate("")[0])
    assert [total for _, (_, _, total) in seen["tensors"]] == ["6.0", "0.0", "0.0", "0.0"]
    assert (report["overrides"], report["verdict"]) == (1, "diverged")


def test_a_server_that_dies_or_stalls(work):
    work.copy_recording("watched.py", "small")
    _, url = serve(work, NEWEST, "layer/scaled=die")
    flags = ["watch", "run.tfreplay", "--calls", 4, "--to", "dump", "--force", "--gated"]
    report = work.json(*flags, "--to", url, status=1)
    assert "broke off" in report["errors"][0] and report["verdict"] == "identical"
    assert work.json("inspect", "dump")["tensors"] == report["tensors"]

    release = queue.Queue()
    server = grpc.server(ThreadPoolExecutor(1))
    silent = grpc.stream_stream_rpc_method_handler(lambda *_: iter(release.get, None))
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler("tensorflow.EventListener", {"SendEvents": silent})]
    )
    url = f"grpc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        report = work.json(*flags, "--to", url, "--stall-timeout", 0.5, status=1)
    finally:
        release.put(None)
        server.stop(0)
    assert "did not respond" in report["errors"][0]


@pytest.mark.parametrize("tf", BOTH)
def test_tensorflows_client_streams_to_us(work, tf):
    gates = ["--enable", "words", "--break", "wide:0", "--enable", "total:0:DebugIdentity"]
    listener, url = work.listen(*gates, "--to", "dump", "--to", "file://folder", "--runs", 1)
    client = work.start(PROGRAMS / "watched.py", "large", url, "gated", program=work.preloaded(tf))
    assert (
        listener.stdout.readline()
        == "stopped: run 1  wide:0  float32[12500000]  min 1, max 1, mean 1\n"
    )
    time.sleep(1)
    released_us = time.time() * 1e6
    type_in(listener, "print [-2:]", "continue")
    assert client.communicate(timeout=120)[0] == "3.0\n"
    assert listener.communicate(timeout=60) == ("1 1\nrun 1 ended: 3 tensors\n", "")
    assert listener.returncode == 0

    dump = work.json("inspect", "dump", "--list")
    assert dump["runs"][0]["fetches"] == ["total:0"] and dump["list"][-1]["time_us"] > released_us
    shapes = {t["node"]: t["shape"] for t in dump["list"]}
    assert shapes == {"wide": [12_500_000], "words": [2_000_000], "total": []}
    read = json.loads(work.run("tfdbg_peer.py", "read", "folder/run_1", tf=tf).stdout)
    assert read["tensors"]["words:0"] == [[2_000_000], "abcab", 3_000_000]
    assert "table" in read["inputs"]


def test_stepping_and_stopping_at_the_first_nan(work):
    listener, url = work.listen("--break", "layer/scaled", "--to", "dump", "--runs", 2)
    type_in(listener, "summary", "step", "print", "disable layer/scaled", "nan", "p [1]", "c")
    work.run("watched.py", "small", url, "gated")
    lines = listener.communicate(timeout=60)[0].splitlines()
    assert [line.split("  float32")[0] for line in lines] == [
        "stopped: run 1  layer/scaled:0",
        "layer/scaled:0",
        "stopped: run 1  layer/log:0",
        "0 1.3862944 2.1972246",
        "disable layer/scaled:0:DebugIdentity",
        "run 1 ended: 2 tensors",
        "stopped at a NaN or an infinity: run 2  layer/log:0",
        "-inf",
        "run 2 ended: 2 tensors",
    ]


def test_a_client_that_is_stopped_holds_no_other(work):
    listener, url = work.listen("--stop-at-nan")
    stopped = work.start(PROGRAMS / "watched.py", "small", url, "counts", program=work.preloaded())
    line = next(line for line in listener.stdout if line.startswith("stopped"))
    assert "layer/log:0:DebugNumericSummary" in line and "1 NaN, 1 -inf" in line
    work.run("watched.py", "small", url)
    assert stopped.poll() is None
    type_in(listener, "continue")
    assert stopped.wait(60) == 0


def test_breakpoints_are_lifted_when_a_run_ends(work):
    """Or the client would wait for good at a server that takes this one's place."""
    from tensorflow.core.debug.debug_service_pb2 import EventReply

    _, url = work.listen("--break", "a")
    with grpc.insecure_channel(url.removeprefix("grpc://")) as channel:
        send = channel.stream_stream("/tensorflow.EventListener/SendEvents")
        replies = [EventReply.FromString(reply) for reply in send(iter([CORE_METADATA]))]
    states = [[change.state for change in reply.debug_op_state_changes] for reply in replies]
    kinds = EventReply.DebugOpStateChange
    assert states == [[kinds.READ_WRITE], [kinds.READ_ONLY]]


def test_our_own_two_ends_with_an_override_and_many_clients(work):
    work.copy_recording("watched.py", "small")
    listener, url = work.listen("--break", "layer/scaled", "--to", "dump")
    type_in(listener, "set 1", "continue")
    flags = ["watch", "run.tfreplay", "--calls", 4, "--to", url, "--json"]
    report = json.loads(work.tfreplay(*flags).stdout)
    assert next(row["max"] for row in report["nodes"] if row["node"] == "total") == 0

    # With no more input, a breakpoint holds nobody.
    listener.stdin.close()
    listener.stdin = None
    for client in [work.start(*flags) for _ in range(4)]:
        assert json.loads(client.communicate(timeout=120)[0])["verdict"] == "identical"
    stop(listener)
    dump = work.json("inspect", "dump")
    assert (len(dump["runs"]), dump["tensors"]) == (5, 5 * report["tensors"])
    assert dump["complete"] and listener.returncode == 0


def chunk(node, content, index=0, count=1, size=None, metadata=None, device="/cpu:0"):
    from tensorflow.core.util.event_pb2 import Event

    event = Event(wall_time=1)
    value = event.summary.value.add(node_name=f"{node}:0:DebugIdentity", tag=node)
    fields = {"device": device, "outputSlot": 0, "numChunks": count, "chunkIndex": index}
    value.metadata.plugin_data.content = metadata or json.dumps(fields).encode()
    value.tensor.dtype = 4
    value.tensor.tensor_shape.dim.add(size=len(content) * count if size is None else size)
    value.tensor.tensor_content = content
    return event.SerializeToString()


def test_bad_streams_are_told_and_the_server_goes_on(work):
    listener, url = work.listen("--to", "file://a/b/dump", "--max-memory", "100kB")
    with grpc.insecure_channel(url.removeprefix("grpc://")) as channel:
        send = channel.stream_stream("/tensorflow.EventListener/SendEvents")
        events = [
            b"\xff\xff",
            chunk("bad_metadata", b"1", metadata=b"{"),
            chunk("wrong_size", b"123", size=7),
            chunk("bad_index", b"1", 5, 2),
            *(chunk("repeated", part, i, 2) for i, part in [(1, b"2"), (1, b"9"), (0, b"1")]),
            chunk("missing", b"1", 0, 2**31),
            *(chunk("huge", bytes(60_000), i, 3) for i in range(3)),
            chunk("../../../../escaped", b"1", device="/../.."),
            chunk(str(work / "escaped"), b"1"),
        ]
        list(send(iter(events)))

        pending = queue.Queue()
        pending.put(chunk("before_death", b"1"))
        pending.put(CORE_METADATA)  # Its reply shows that all has arrived.
        dying = send(iter(pending.get, None))
        next(dying)
        dying.cancel()
        pending.put(None)
        assert listener.stdout.readline() + listener.stdout.readline() == (
            "run 1 ended: 3 tensors\nrun 2 ended: 1 tensor\n"
        )
        list(send(iter([chunk("after", b"1")])))

    errors = stop(listener)[1]
    for told in (
        "an event: it is malformed",
        "bad_metadata:0:DebugIdentity: its metadata",
        "wrong_size",
        "chunk 5 of 2",
        "chunk 1 came twice",
        "only 1 of its 2147483648 chunks",
        "raise --max-memory",
        "run 2: its stream broke off",
    ):
        assert told in errors
    assert errors.count("\n") == 8 and listener.returncode == 1
    names = {t["node"] for t in work.json("inspect", "a/b/dump", "--list")["list"]}
    assert names == {
        "repeated",
        "../../../../escaped",
        str(work / "escaped"),
        "before_death",
        "after",
    }
    assert work.json("inspect", "a/b/dump", "--print", "repeated")["list"][0]["values"] == [49, 50]
    assert all("dump" in path.parts for path in work.folder.rglob("*") if path.is_file())


def test_it_binds_to_loopback_and_to_no_port_that_is_taken(work):
    _, url = work.listen()
    port = int(url.rsplit(":", 1)[1])
    tables = Path("/proc/net").glob("tcp*")
    rows = [line.split() for path in tables for line in path.read_text().splitlines()]
    bound = [row[1] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]
    assert bound and all(address.endswith(f"0100007F:{port:04X}") for address in bound)
    assert "cannot listen" in work.refused("listen", "--port", port)
