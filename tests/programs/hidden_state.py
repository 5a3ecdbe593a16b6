"""Each case updates one piece of state, and no output shows it. Only Grappler gets the last update
right, and that comes between two of the regular snapshots.

Every case has a session of its own. The arguments are the cases, "eager", "read" or "unread".
"""

import sys

import tensorflow as tf

v1 = tf.compat.v1
raw = tf.raw_ops
STEPS = [0.0] * 40 + [1.0]


def cancelled(x):
    return (x + 1e8) + (-1e8)


def keys():
    return tf.constant([3, 70, 5], tf.int64)


def table(x, checkpoint=True):
    counts = tf.lookup.experimental.MutableHashTable(
        tf.int64, tf.float32, -1.0, checkpoint=checkpoint
    )
    return counts.insert(keys(), tf.fill([3], cancelled(x)))


def table_without_export(x):
    return table(x, checkpoint=False)


def new_dense_table():
    return tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, -1.0, -1, -2)


def dense_table(x, counts=None):
    counts = new_dense_table() if counts is None else counts
    with tf.control_dependencies([counts.insert(keys(), tf.fill([3], cancelled(x)))]):
        return counts.remove(keys()[:1])


def function(x):
    weight = tf.Variable(0.0)

    @tf.function(experimental_attributes={"_noinline": True})
    def update(y):
        weight.assign_add(cancelled(y))
        return y

    return update(x).op


def variable_without_read(x):
    handle = raw.VarHandleOp(dtype=tf.float32, shape=[], shared_name="bare")
    v1.add_to_collection("init", raw.AssignVariableOp(resource=handle, value=0.0))
    return raw.AssignAddVariableOp(resource=handle, value=cancelled(x))


def generator(x):
    state = tf.Variable([1, 2, 3], dtype=tf.int64)
    return raw.RngSkip(resource=state.handle, algorithm=1, delta=tf.cast(cancelled(x), tf.int64))


def stateful_draw(x):
    state = tf.Variable([1, 2, 3], dtype=tf.int64)
    shape = [tf.cast(cancelled(x), tf.int32)]
    return raw.StatefulStandardNormalV2(resource=state.handle, algorithm=1, shape=shape).op


def reference_list(x):
    weight = v1.Variable([100.0], use_resource=False)
    with tf.control_dependencies([cancelled(x)]):
        return raw.SdcaShrinkL1(weights=[weight._ref()], l1=1.0, l2=1.0)


def word2vec(x):
    # Only an old graph may have this op.
    tf.import_graph_def(v1.GraphDef(versions={"producer": 18}))
    w_in, w_out = (v1.Variable(tf.ones([9, 2]), use_resource=False)._ref() for _ in range(2))
    inputs = [w_in, w_out, tf.constant([1]), tf.constant([2]), cancelled(x) + 0.01]
    attr = v1.AttrValue
    attrs = {"vocab_count": attr(list={"i": [1] * 9}), "num_negative_samples": attr(i=3)}
    return v1.get_default_graph().create_op("NegTrain", inputs, attrs=attrs)


def beside_a_blocked_queue(x):
    queue = v1.FIFOQueue(1, tf.float32, [])
    v1.train.add_queue_runner(v1.train.QueueRunner(queue, [queue.enqueue(1.0)]))
    return tf.Variable(0.0).assign_add(cancelled(x)).op


def run_in_session(case):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [])
        update, doubled = case(x), x * 2
        session.run([v1.global_variables_initializer(), v1.get_collection("init")])
        v1.train.start_queue_runners(session)
        for value in STEPS:
            session.run([update, doubled], {x: value})


def assigned_once(is_read):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [])
        weight = tf.Variable(cancelled(x))
        session.run(weight.initializer, {x: 1.0})
        session.run(v1.is_variable_initialized(weight))
        session.run(weight * 2 if is_read else x * 2, {x: 1.0})


def eager():
    counts = new_dense_table()

    @tf.function
    def step(x):
        dense_table(x, counts)
        return x * 2

    for value in STEPS:
        step(tf.constant(value))


for name in sys.argv[1:]:
    if name == "eager":
        eager()
    elif name in ("unread", "read"):
        assigned_once(is_read=name == "read")
    else:
        run_in_session(globals()[name])
