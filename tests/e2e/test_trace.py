"""Timelines, held against TensorFlow's timeline.py and loaded in Chromium's viewer."""

import collections
import itertools
import json

import pytest
from browser import Browser
from harness import NEWEST, SHARED, environment, matrix, needs_shared, recorded_once

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"
SAVED = SHARED / "models/tensorflow/profiler/internal/testdata/run_meta"


def events(path, category):
    return [e for e in json.loads(path.read_text())["traceEvents"] if e["cat"] == category]


def runs_of(path, node):
    return [op for op in events(path, "Op") if op["args"]["name"] == node]


def assert_well_formed(path):
    """No two spans on a lane overlap, and each op lies within its call."""
    calls = {call["args"]["call"]: call for call in events(path, "Call")}
    ops = events(path, "Op")
    spans = sorted((e["pid"], e["tid"], e["ts"], e["dur"]) for e in [*ops, *calls.values()])
    for before, after in itertools.pairwise(spans):
        assert before[:2] != after[:2] or before[2] + before[3] < after[2]
    for op in ops:
        call = calls[op["args"]["call"]]
        assert call["ts"] - 1 <= op["ts"] and op["ts"] + op["dur"] <= call["ts"] + call["dur"] + 1
    assert ops


def comparable(trace):
    names = {e["pid"]: e["args"]["name"] for e in trace if e["name"] == "process_name"}
    return collections.Counter(
        (
            names[e["pid"]].removesuffix(" Compute"),
            e["name"],
            e["ts"],
            e["dur"],
            *sorted(e["args"].items()),
        )
        for e in trace
        if e.get("cat") == "Op"
    )


@pytest.fixture(scope="module")
def traced():
    """A folder with run.tfreplay, the program's own metadata.pb, and live.json."""
    return recorded_once("traced_calls.py", flags=["--trace", "live.json"])


@pytest.mark.parametrize("origin", ["own", pytest.param("gpu", marks=needs_shared)])
def test_same_ops_and_times_as_timeline_py(work, traced, origin):
    from tensorflow.core.protobuf.config_pb2 import RunMetadata
    from tensorflow.python.client.timeline import Timeline

    source = SAVED if origin == "gpu" else traced / "metadata.pb"
    work.tfreplay("trace", source, "-o", "ours.json", env={"TFREPLAY_TF": "not needed"})
    stats = RunMetadata.FromString(source.read_bytes()).step_stats
    theirs = json.loads(Timeline(stats).generate_chrome_trace_format())["traceEvents"]
    ours = json.loads((work / "ours.json").read_text())["traceEvents"]
    assert comparable(ours) == comparable(theirs)
    assert len(comparable(ours)) > 5


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.4", "conda-1.14"))
def test_tracing_a_live_program_changes_nothing_that_it_sees(work, tf):
    plain = work.run("traced_calls.py", tf=tf).stdout
    assert "1 False\n1 True\ntimed out" in plain
    flags = ["--strict", "--trace", "live.json"]
    assert work.record("traced_calls.py", tf=tf, flags=flags).stdout == plain
    assert_well_formed(work / "live.json")
    assert len(runs_of(work / "live.json", "product")) == 10
    names = collections.Counter(call["name"] for call in events(work / "live.json", "Call"))
    assert names["Run noisy:0"] == names["RunCallable noisy:0"] == 4
    work.replay("identical", tf=tf)


def test_calls_that_overlap(work):
    """TensorFlow fails a full trace that overlaps another."""
    work.record("threads.py", flags=["--strict", "--trace", "live.json"])
    assert work.json("inspect", "run.tfreplay")["calls"]["failed"] == 0
    work.tfreplay("trace", "run.tfreplay", "-o", "again.json")
    for path in (work / "live.json", work / "again.json"):
        assert_well_formed(path)
        assert {call["args"]["status"] for call in events(path, "Call")} == {"OK"}
        assert len({call["tid"] for call in events(path, "Call")}) > 1


def test_every_nth_call_of_each_signature(work):
    work.record("traced_calls.py", flags=["--trace", "live.json", "--trace-every", 3])
    assert len(runs_of(work / "live.json", "noisy")) == 4
    assert len(runs_of(work / "live.json", "product")) == 5


@pytest.mark.parametrize("tf", matrix(NEWEST, "wheel-2.4", "conda-2.19"))
def test_functions_live_and_replayed(work, tf):
    work.record("measured.py", "function", tf=tf, flags=["--strict", "--trace", "live.json"])
    work.tfreplay("trace", "run.tfreplay", "-o", "again.json", "--memory", "--tf", environment(tf))
    for path in (work / "live.json", work / "again.json"):
        assert_well_formed(path)
        assert len(runs_of(path, "product")) == 10
    assert max(e["args"]["bytes"] for e in events(work / "again.json", "Memory")) >= 400 * 400 * 4


def test_a_timeline_that_cannot_be_written_does_not_harm_the_program(work):
    result = work.record("traced_calls.py", flags=["--trace", "/dev/full"])
    assert "timed out" in result.stdout
    assert "There will be no timeline" in result.stderr
    work.replay("identical")


def test_merged_and_each(work, traced):
    source = traced / "run.tfreplay"
    work.tfreplay("trace", source, "-o", "all.json")
    assert_well_formed(work / "all.json")
    assert len(runs_of(work / "all.json", "product")) == 10
    assert not events(work / "all.json", "DataFlow") and not events(work / "all.json", "Memory")

    numbers = [call["args"]["call"] for call in events(work / "all.json", "Call")]
    flags = ["-o", "one.json", "--each", "--calls", f"{numbers[1]}-{numbers[3]}"]
    work.tfreplay("trace", source, *flags)
    paths = sorted(work.folder.glob("one*"))
    assert [path.name for path in paths] == ["one_0.json", "one_1.json", "one_2.json"]
    assert [events(path, "Call")[0]["args"]["call"] for path in paths] == numbers[1:4]
    paths[0].unlink()
    assert "one_1.json exists" in work.refused("trace", source, *flags)
    assert not paths[0].exists()


def test_memory_counters_reach_the_known_peak(work, traced):
    work.tfreplay("trace", traced / "metadata.pb", "-o", "trace.json", "--memory")
    peak = max(e["args"]["bytes"] for e in events(work / "trace.json", "Memory"))
    # The product and one result of it, unless the other cannot take the product's place.
    assert round(peak / (200 * 200 * 4), 1) in (2, 3)


def test_odd_names_stay_text(work):
    from tensorflow.core.protobuf.config_pb2 import RunMetadata

    name = 'a"b\\c</script>é'
    metadata = RunMetadata()
    device = metadata.step_stats.dev_stats.add(device=name + "\n")
    device.node_stats.add(node_name=name, timeline_label=f"x = {name}()", all_start_micros=1)
    (work / "odd.pb").write_bytes(metadata.SerializeToString())
    work.tfreplay("trace", "odd.pb", "-o", "odd.json")
    assert events(work / "odd.json", "Op")[0]["args"] == {"name": name, "op": name}


def test_bad_usage(work, traced):
    saved = traced / "metadata.pb"
    (work / "cut.pb").write_bytes(saved.read_bytes()[:-9])
    assert "RunMetadata" in work.refused("trace", "cut.pb", "-o", "trace.json")
    assert "-o is missing" in work.refused("trace", saved)
    assert "source itself" in work.refused("trace", saved, "-o", saved, "--force")
    assert "has run already" in work.refused("trace", saved, "-o", "t.json", "--calls", "1")
    assert "cannot write" in work.refused("record", "--trace", "no/t.json", "--", "touch", "ran")
    assert "needs --trace" in work.refused("record", "--trace-every", 2, "--", "touch", "ran")
    assert [path.name for path in sorted(work.folder.iterdir())] == ["cut.pb", "tmp"]


# Debian builds Chromium without chrome://tracing, so this uses the performance panel of DevTools.
SHOW = """async text => {
  const until = async get => {
    for (let waited = 0; waited < 120000; waited += 50) {
      try { if (get()) return get(); } catch {}
      await new Promise(resolve => setTimeout(resolve, 50));
    }
    throw new Error('waited in vain for ' + get);
  };
  const timeline = await import('./panels/timeline/timeline.js');
  const panel = await until(() => timeline.TimelinePanel.TimelinePanel.instance());
  await panel.loadFromFile(new File([text], 'trace.json'));
  const provider = panel.getFlameChart().getMainDataProvider();
  await until(() => provider.timelineData().entryLevels.length);
  const chart = provider.timelineData();
  const names = chart.groups.map(group => group.name.split(' ')[0]);
  return {spans: chart.entryLevels.length, tracks: names.filter(name => name != 'Thread').sort()};
}"""


def test_chromiums_viewer_loads_them(work, traced):
    work.tfreplay("trace", traced / "run.tfreplay", "-o", "trace.json", "--dataflow", "--memory")
    with Browser(work / "profile") as browser:
        for path in (work / "trace.json", traced / "live.json"):
            browser.open("devtools://devtools/bundled/devtools_app.html?panel=timeline")
            shown = browser.evaluate(f"({SHOW})({json.dumps(path.read_text())})")
            spans = len(events(path, "Op") + events(path, "Call"))
            assert shown == {"spans": spans, "tracks": [CPU, "Calls"]}
            assert browser.errors() == []


def test_arrows_join_the_ops_that_the_graph_joins(work, traced):
    work.tfreplay("trace", traced / "metadata.pb", "-o", "trace.json", "--dataflow")
    ops = {(e["pid"], e["tid"], e["ts"]): e["args"] for e in events(work / "trace.json", "Op")}
    ends = collections.defaultdict(dict)
    for end in events(work / "trace.json", "DataFlow"):
        ends[end["id"]][end["ph"]] = ops[end["pid"], end["tid"], end["ts"]]["name"]
    arrows = {(arrow["s"], arrow["f"]) for arrow in ends.values()}
    assert {("product", "Relu"), ("product", "Tanh"), ("add", "total")} <= arrows
    assert ("product", "total") not in arrows
