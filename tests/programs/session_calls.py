"""Every kind of Session call that Python can make, some of which fail."""

import contextlib

import numpy as np
from tensorflow.core.protobuf import config_pb2
from v1 import tf

x = tf.placeholder(tf.float64, [None], name="x")
other = tf.placeholder(tf.float64, [None], name="other")
total = tf.Variable(0.0, dtype=tf.float64, name="total", use_resource=True)
add = tf.assign_add(total, tf.reduce_sum(x), name="add")
doubled = tf.multiply(x, 2, name="doubled")
squared = tf.square(other, name="squared")
mixed = tf.add(doubled, squared, name="mixed")
label = tf.as_string(x, name="label")
checked = tf.check_numerics(x, "not finite", name="checked")

config = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=2)
with tf.Session(config=config) as session:
    session.list_devices()
    session.run(total.initializer)
    for step in range(3):
        session.run(add, {x: [step, 0.5]})
    traced = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
    metadata = tf.RunMetadata()
    session.run([doubled, doubled], {x: [1.5]}, options=traced, run_metadata=metadata)
    assert metadata.step_stats.dev_stats
    with contextlib.suppress(tf.errors.InvalidArgumentError):
        session.run(checked, {x: [np.nan]})

    options = config_pb2.CallableOptions(feed=[x.name], fetch=[mixed.name, label.name])
    options.tensor_connection.add(from_tensor=doubled.name, to_tensor=other.name)
    rewired = session._make_callable_from_options(options)
    print(rewired(np.array([3.0]))[0].tolist())
    del rewired
    with contextlib.suppress(tf.errors.NotFoundError, tf.errors.InvalidArgumentError):
        session._make_callable_from_options(config_pb2.CallableOptions(fetch=["absent:0"]))

    handle = session.partial_run_setup([doubled, mixed], [x, other])
    session.partial_run(handle, doubled, {x: [1.0, 2.0]})
    session.partial_run(handle, mixed, {other: [3.0, 4.0]})
    print(session.run(tf.negative(total, name="late")))

tf.Session.reset("")
