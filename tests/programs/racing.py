"""Calls whose ops use a variable in no fixed order.

Usage: racing.py NAME ref|resource [LIBRARY]. With the library, a Planted op is in the racing call.
"""

import sys
import tempfile
import time

import numpy as np
import tensorflow.compat.v1 as tf
from tensorflow.core.protobuf import config_pb2

tf.disable_eager_execution()
if sys.argv[2] == "ref":
    tf.disable_v2_behavior()
library = tf.load_op_library(sys.argv[3]) if sys.argv[3:] else None
tf.RegisterGradient("Planted")(lambda _op, gradient: [gradient, None])
rng = np.random.RandomState(0)
POOL = tf.ConfigProto(inter_op_parallelism_threads=4, use_per_session_threads=True)
STEPS = 30


def planted(tensor):
    if library is None:
        return tensor
    return tf.reshape(library.planted(tf.reshape(tensor, [-1]), 1), tensor.shape)


def weights(*shape):
    return tf.Variable(rng.normal(0, 0.2, shape).astype("f"))


def batch():
    return rng.normal(size=(32, 16)).astype("f")


x = tf.placeholder(tf.float32, [32, 16])


def run_steps(fetches):
    with tf.Session(config=POOL) as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            session.run(fetches, {x: batch()})


def monitored():
    """The hooks fetch the global step in the call that counts it up."""
    step = tf.train.get_or_create_global_step()
    loss = tf.reduce_mean(tf.square(planted(x @ weights(16, 4)) - 1))
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss, global_step=step)
    hooks = [tf.train.StopAtStepHook(last_step=STEPS)]
    with tf.train.MonitoredTrainingSession(hooks=hooks, config=POOL) as session:
        while not session.should_stop():
            session.run([train, loss, step], {x: batch()})


def fetched_later():
    """The first step is not fetched, so the recorder's snapshot is the first to read it."""
    step = tf.Variable(0, dtype=tf.int64)
    count = step.assign_add(1).op
    with tf.Session(config=POOL) as session:
        session.run(step.initializer)
        session.run(count)
        for _ in range(20 * STEPS):
            session.run([count, step])


def adversaries():
    """Each optimiser's gradient reads the weights that the other updates."""
    generator, critic = [weights(16, 64), weights(64, 16)], [weights(16, 64), weights(64, 1)]

    def apply(layers, inputs):
        return tf.tanh(inputs @ layers[0]) @ layers[1]

    fake = apply(critic, planted(apply(generator, tf.random.normal([32, 16]))))
    critic_loss = tf.reduce_mean(tf.nn.softplus(fake) + tf.nn.softplus(-apply(critic, x)))
    generator_loss = tf.reduce_mean(tf.nn.softplus(-fake))
    return [
        critic_loss,
        generator_loss,
        tf.train.AdamOptimizer(0.01).minimize(critic_loss, var_list=critic),
        tf.train.AdamOptimizer(0.01).minimize(generator_loss, var_list=generator),
    ]


def gan():
    run_steps(adversaries())


def gan_callable():
    fetches = adversaries()
    with tf.Session(config=POOL) as session:
        session.run(tf.global_variables_initializer())
        step = session._make_callable_from_options(
            config_pb2.CallableOptions(
                feed=[x.name],
                fetch=[loss.name for loss in fetches[:2]],
                target=[update.name for update in fetches[2:]],
            )
        )
        for _ in range(STEPS):
            step(batch())
        del step


def k_means():
    centres = weights(3, 16)

    def distances():
        return tf.reduce_sum(tf.square(x[:, None] - tf.expand_dims(centres, 0)), 2)

    means = tf.unsorted_segment_sum(x, tf.argmin(distances(), 1), 3) / 10
    spread = tf.reduce_sum(tf.reduce_min(planted(distances()), 1))
    run_steps([tf.assign(centres, means).op, spread, centres])


def histograms():
    layers = [weights(16, 16) for _ in range(4)]
    hidden = x
    for layer in layers:
        hidden = tf.tanh(hidden @ layer)
        tf.summary.histogram("weights", planted(layer))
    train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_mean(tf.square(hidden - 1)))
    run_steps([train, tf.summary.merge_all()])


def after_delay(parity):
    """A replay does not run Python, so only the order can repeat what this delay does."""
    turns = iter(range(STEPS))

    def wait():
        time.sleep(0.02 * (next(turns) % 2 == parity))
        return np.float32(0)

    return tf.control_dependencies([tf.py_func(wait, [], tf.float32)])


def late_update(variable):
    with after_delay(0):
        return tf.assign_add(variable, tf.ones(variable.shape) + x[0, 0]).op


def alternating():
    """A delay makes a read come before the update in even steps, and after it in odd ones."""
    total = weights(16)
    with after_delay(0):
        update = tf.assign_add(total, x[0] + 1).op
    with after_delay(1):
        seen = planted(total.read_value() * 2)
    run_steps([update, seen])


def fused():
    """Grappler makes one kernel of the two readers, and names it after that of the bias."""
    matrix, bias = weights(16, 4), weights(4)
    with after_delay(1):
        inputs = x + 1
    seen = planted(tf.nn.bias_add(inputs @ matrix, bias) * 2)
    run_steps([seen, late_update(matrix), tf.assign_add(bias, tf.ones(4)).op])


def fed_link():
    """The read comes after the update only through a tensor, and every other call feeds that."""
    total = weights(16)
    update = late_update(total)
    with tf.control_dependencies([update]):
        link = x[0, 0] * 2
    with tf.control_dependencies([tf.py_func(np.copy, [link], tf.float32)]), after_delay(1):
        seen = planted(total.read_value() * 2)
    with tf.Session(config=POOL) as session:
        session.run(total.initializer)
        for step in range(12):
            session.run([update, seen], {x: batch(), **({link: 0} if step % 3 else {})})


def late_histogram():
    """Under float64, a Cast reads the variable for the summary."""
    total = weights(64)
    with after_delay(1):
        tag = tf.as_string(x[0, 0])
    run_steps([late_update(total), tf.raw_ops.HistogramSummary(tag=tag, values=total)])


def counting_loop(count, length):
    def body(i):
        with tf.control_dependencies([tf.assign_add(count, 1.0)]):
            return i + 1

    return tf.while_loop(lambda i: i < length, body, [0])


def nested_loops():
    """The inner loops run side by side, and share their iteration numbers."""
    count = tf.Variable(0.0)

    def body(i, total):
        def read(j, seen):
            with tf.control_dependencies([j]):
                return j + 1, seen + count.read_value() * 2

        return i + 1, total + tf.while_loop(lambda j, _: j < 3, read, [0, 0.0])[1]

    total = tf.while_loop(lambda i, _: i < 4, body, [0, 0.0])[1]
    run_steps([planted(total), counting_loop(count, 12)])


def threadless_loop():
    count = tf.Variable(0.0)
    with tf.Session(config=tf.ConfigProto(inter_op_parallelism_threads=-1)) as session:
        session.run(count.initializer)
        session.run([counting_loop(count, 20000), count * 2])


def counter():
    """The count is fetched as it was before the update in some steps, and after it in others."""
    count = tf.Variable(0)
    size = tf.placeholder(tf.int32, [])
    square = tf.ones([size, size])
    with tf.control_dependencies([square @ square]):
        update = tf.assign_add(count, 1).op
    seen = count * 2
    with tf.Session(config=POOL) as session:
        session.run(count.initializer)
        for step in range(STEPS):
            session.run([update, seen], {size: 1 + 200 * (step % 2)})


def estimator():
    def model(features, labels, mode):
        loss = tf.losses.mean_squared_error(labels, tf.tanh(features @ weights(16, 8)))
        tf.summary.histogram("weights", tf.trainable_variables()[0])
        train = tf.train.AdamOptimizer(0.01).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

    def data():
        return tf.data.Dataset.from_tensor_slices((batch(), batch()[:, :8])).repeat().batch(8)

    with tempfile.TemporaryDirectory() as folder:
        config = tf.estimator.RunConfig(save_summary_steps=5, session_config=POOL)
        trained = tf.estimator.Estimator(model, folder, config)
        trained.train(data, steps=STEPS)
        trained.evaluate(data, steps=2)


globals()[sys.argv[1]]()
