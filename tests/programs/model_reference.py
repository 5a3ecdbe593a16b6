"""Runs the jobs in argv[1] through TensorFlow's own Python API. Each has a model, its inputs in an
.npz by tensor name, and its fetches; the outputs, or the error's code, are saved beside them."""

import json
import os
import sys

import numpy as np
from google.protobuf import text_format
from tensorflow.python.saved_model.loader_impl import parse_saved_model
from v1 import tf


def load(session, path):
    if os.path.isdir(path):
        tags = parse_saved_model(path).meta_graphs[0].meta_info_def.tags
        return tf.saved_model.loader.load(session, list(tags), path)
    if path.endswith(".meta"):
        return tf.train.import_meta_graph(path).restore(session, path[: -len(".meta")])
    graph = tf.GraphDef()
    with open(path, "rb") as file:
        text_format.Parse(file.read(), graph) if path.endswith(".pbtxt") else graph.ParseFromString(
            file.read()
        )
    return tf.import_graph_def(graph, name="")


with open(sys.argv[1]) as listing:
    jobs = json.load(listing)
for job in jobs:
    feeds = {name: np.load(path) for name, path in job["feeds"].items()}
    for name, path in job["raw_feeds"].items():
        with open(path, "rb") as raw:
            feeds[name] = raw.read()
    with tf.Graph().as_default(), tf.Session(
        config=tf.ConfigProto(allow_soft_placement=True)
    ) as session:
        try:
            load(session, job["model"])
            outputs = session.run(job["fetches"], feeds)
        except tf.errors.OpError as error:
            np.savez(job["result"], error=type(error).__name__)
            continue
    arrays = [np.asarray(output) for output in outputs]
    np.savez(
        job["result"],
        *[array.astype(bytes) if array.dtype == object else array for array in arrays],
    )
