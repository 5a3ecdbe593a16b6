"""Uses tfreplay's sessions where a tf.compat.v1.Session would do, and prints what it saw."""

import json
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import tfreplay
from tensorflow.core.protobuf import config_pb2
from v1 import tf


def traced_ops(path):
    events = json.loads(Path(path).read_text())["traceEvents"]
    return {event["name"] for event in events if event["ph"] == "X"}


x = tf.placeholder(tf.float32, [], name="x")
squared = tf.square(x, name="squared")
drawn = tf.random.uniform([], 3, 3.0001, name="drawn")

with tfreplay.TracerSession(output_directory="each", each_time=True) as session:
    assert isinstance(session, tf.Session)
    assert squared.eval({x: 3}) == 9
    assert "Square" in traced_ops("each/timeline_0.json")

    metadata = tf.RunMetadata()
    options = tf.RunOptions(output_partition_graphs=True)
    assert session.run({"y": squared}, {x: 2}, options, metadata) == {"y": 4}
    assert metadata.partition_graphs
    assert metadata.step_stats.dev_stats
    assert options.trace_level == options.NO_TRACE

    assert session.make_callable(squared, [x])(5) == 25
    metadata = tf.RunMetadata()
    assert round(session.make_callable(drawn, accept_options=True)(run_metadata=metadata)) == 3
    assert metadata.step_stats.dev_stats
    assert "RandomUniform" in traced_ops("each/timeline_3.json")

    native = session._make_callable_from_options(
        config_pb2.CallableOptions(feed=["x:0"], fetch=["squared:0"])
    )
    metadata = tf.RunMetadata()
    assert native(np.float32(6)[...], run_metadata=metadata) == [36]
    assert metadata.step_stats.dev_stats
    assert session.last_timeline.name == "timeline_4.json"
    assert "Square" in traced_ops(session.last_timeline)

    results = []
    threads = [
        threading.Thread(target=lambda: results.append(session.run(squared, {x: 2})))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [4] * 8
    assert len(os.listdir("each")) == 13

    shutil.rmtree("each")
    assert session.run(squared, {x: 4}) == 16
    assert session.last_timeline is None
    del native

try:
    tfreplay.TracerSession(output_file_name="a/b")
except tfreplay.Error as error:
    print(error)

assert type(tfreplay.make_session()) is tf.Session
Path("tfreplay.toml").write_text('dump_timeline = true\nthreads = 1\noutput_directory = "toml"\n')
os.environ["TFREPLAY_OUTPUT_FILE_NAME"] = "named"
first = tfreplay.get_default_session()
assert first is tfreplay.get_default_session()
assert first._config.intra_op_parallelism_threads == 1
first.run(squared, {x: 1})
assert "Square" in traced_ops("toml/named.json")
second = tfreplay.reset_default_session(dump_timeline=False, threads=2)
assert (type(second), second._config.intra_op_parallelism_threads) == (tf.Session, 2)
assert first._closed
print("done")
