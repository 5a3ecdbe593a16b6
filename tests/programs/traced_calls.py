"""Seeded runs, callables and options of every sort. It prints all that the program gets back."""

import numpy as np
from v1 import tf

x = tf.placeholder(tf.float32, [None, 200], name="x")
product = tf.matmul(x, x, transpose_b=True, name="product")
total = tf.reduce_sum(tf.nn.relu(product) + tf.tanh(product), name="total")
noisy = tf.add(total, tf.random.uniform([], seed=1), name="noisy")
blocked = tf.FIFOQueue(1, tf.float32).dequeue()
ones = np.ones([200, 200], "f")

with tf.Session() as session:
    for _ in range(4):
        print(session.run(noisy, {x: ones[:1]}))

    options = tf.RunOptions(output_partition_graphs=True)
    for level in (options.NO_TRACE, options.FULL_TRACE):
        options.trace_level = level
        metadata = tf.RunMetadata()
        session.run(total, {x: ones}, options, metadata)
        print(len(metadata.partition_graphs), len(metadata.step_stats.dev_stats) > 0)
    with open("metadata.pb", "wb") as file:
        file.write(metadata.SerializeToString())

    try:
        session.run(blocked, options=tf.RunOptions(timeout_in_ms=50))
    except tf.errors.DeadlineExceededError:
        print("timed out")

    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    call = session._make_callable_from_options(CallableOptions(feed=["x:0"], fetch=["noisy:0"]))
    for _ in range(4):
        print(call(ones[:1]))
    del call
