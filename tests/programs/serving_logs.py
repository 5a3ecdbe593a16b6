"""Saves a model in two versions, and logs requests to the first with Serving's own messages."""

import os
import shutil

import numpy as np
import tensorflow as tf2
from tensorflow_serving.apis import prediction_log_pb2
from v1 import tf

x = tf.placeholder(tf.float32, [None], name="x")
examples = tf.placeholder(tf.string, [None], name="examples")
weight = tf.Variable(0.0, name="weight")
parsed = tf.parse_example(examples, {"x": tf.FixedLenFeature([], tf.float32)})["x"] * weight
scores = tf.stack([parsed, -parsed], axis=1)
labels = tf.tile([["yes", "no"]], [tf.shape(examples)[0], 1])
signatures = {
    "serving_default": tf.saved_model.predict_signature_def(
        {"in": x}, {"scaled": x * weight, "text": tf.as_string(x, precision=1)}
    ),
    "classify": tf.saved_model.classification_signature_def(examples, labels, scores),
    "regress": tf.saved_model.regression_signature_def(examples, parsed),
}
with tf.Session() as session:
    for folder, value in (("served", 2.0), ("retrained", 3.0)):
        session.run(weight.assign(value))
        builder = tf.saved_model.Builder(folder)
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def predict(values, answered=True, key="in"):
    log = prediction_log_pb2.PredictionLog()
    log.predict_log.request.inputs[key].CopyFrom(tf.make_tensor_proto(np.float32(values)))
    if answered:
        outputs = log.predict_log.response.outputs
        outputs["scaled"].CopyFrom(tf.make_tensor_proto(np.float32(values) * 2))
        outputs["text"].CopyFrom(tf.make_tensor_proto([f"{value:.1f}" for value in values]))
    return log


def with_examples(request, values):
    for value in values:
        request.input.example_list.examples.add().features.feature["x"].float_list.value.append(
            value
        )


def classes_of(result, values):
    for value in values:
        row = result.classifications.add()
        row.classes.add(label="yes", score=2 * value)
        row.classes.add(label="no", score=-2 * value)


def others(values):
    classify, regress, multi, run = (prediction_log_pb2.PredictionLog() for _ in range(4))
    classify.classify_log.request.model_spec.signature_name = "classify"
    with_examples(classify.classify_log.request, values)
    classes_of(classify.classify_log.response.result, values)

    regress.regress_log.request.model_spec.signature_name = "regress"
    with_examples(regress.regress_log.request, values)
    for value in values:
        regress.regress_log.response.result.regressions.add(value=2 * value)

    both = multi.multi_inference_log
    with_examples(both.request, values)
    for name in ("classify", "regress"):
        both.request.tasks.add(
            method_name=f"tensorflow/serving/{name}"
        ).model_spec.signature_name = name
    classes_of(both.response.results.add().classification_result, values)
    both.response.results.add().regression_result.CopyFrom(regress.regress_log.response.result)

    run.session_run_log.request.feed.add(
        name="x:0", tensor=tf.make_tensor_proto(np.float32(values))
    )
    run.session_run_log.request.fetch.append("weight:0")
    run.session_run_log.response.tensor.add(name="weight:0", tensor=tf.make_tensor_proto(2.0))
    return [classify, regress, multi, run]


def write(path, logs, compression=""):
    with tf2.io.TFRecordWriter(path, compression) as writer:
        for log in logs:
            writer.write(log.SerializeToString())


logs = [predict([1, 2]), predict([3]), *others([1, 5])]
write("served/requests.log", logs)
write("served/requests.log.gz", logs, "GZIP")
write("misfit.log", [predict([1], key="inn")])
os.mkdir("served/assets.extra")
write("served/assets.extra/tf_serving_warmup_requests", [predict([1, 2], answered=False)])


def answered_by(model, version, factor):
    log = predict([1, 2])
    log.predict_log.request.model_spec.name = log.predict_log.response.model_spec.name = model
    log.predict_log.response.model_spec.version.value = version
    scaled = tf.make_tensor_proto(np.float32([factor, 2 * factor]))
    log.predict_log.response.outputs["scaled"].CopyFrom(scaled)
    return log


for source, folder in (("served", "a/1"), ("retrained", "a/002"), ("retrained", "b/1")):
    shutil.copytree(source, f"models/{folder}", ignore=shutil.ignore_patterns("*.log*", "*.extra"))
write("first.log", [answered_by("a", 1, 2)])
write("models/a/002/rollout.log", [answered_by("a", 1, 2), answered_by("a", 2, 3)] * 2)
write("models/both.log", [answered_by("a", 1, 2), answered_by("b", 1, 3)])
write("gone.log", [answered_by("a", 7, 2)])
