"""What a replay cannot repeat, beside something that it can. argv[1] picks one."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from v1 import tf

x = tf.placeholder(tf.float32, [], name="x")
cancelled = tf.identity((x + 1e8) + (-1e8), name="cancelled")
session = tf.Session()


def unseeded():
    weights = tf.Variable(tf.random.uniform([4], name="noise"), name="weights")
    session.run(weights.initializer)
    for _ in range(5):
        session.run(tf.reduce_sum(weights))


def lucky():
    session.run(tf.random.uniform([], name="noise") < 2)


def branch():
    session.run(
        tf.cond(tf.random.uniform([]) < 2, lambda: tf.constant(1.0), lambda: tf.constant(2.0))
    )


def captured():
    shift = tf.Variable(0.0, use_resource=True)
    iterator = tf.data.make_initializable_iterator(
        tf.data.Dataset.from_tensors(1.0).map(lambda one: one + shift)
    )
    session.run([shift.initializer, iterator.initializer])
    session.run(shift.assign(tf.random.uniform([])).op)
    session.run(iterator.get_next())


def overwritten():
    weights = tf.Variable(tf.random.uniform([2]), name="weights")
    session.run(weights.initializer)
    session.run(weights.assign([1.0, 2.0]).op)
    session.run(weights * 2)


def seeded():
    noise = tf.random.normal([3], seed=1)
    for _ in range(3):
        session.run(noise)


def shuffled():
    session.run(
        tf.data.make_one_shot_iterator(tf.data.Dataset.range(99).shuffle(99).batch(99)).get_next()
    )


def python():
    queue = tf.FIFOQueue(1, tf.float32, shapes=[])
    session.run(queue.enqueue(tf.py_func(lambda: np.float32(3), [], tf.float32, name="callback")))
    session.run(queue.dequeue())


def clock():
    session.run(tf.timestamp(name="now"))


def race(overlaps=True):
    """A call reads a counter and then waits, in Python, while another thread adds to the counter.

    A replay runs a call with recorded values where it ended. So it is sure to read the new count.
    """
    has_read, may_end = threading.Event(), threading.Event()

    def hold(count):
        has_read.set()
        may_end.wait()
        return count

    counter = tf.Variable(0, use_resource=True)
    read = tf.py_func(hold, [counter.read_value()], tf.int32)
    bump = counter.assign_add(1)
    # The waiting call keeps one of the session's threads, and a machine may have one core.
    config = tf.ConfigProto(inter_op_parallelism_threads=2, use_per_session_threads=True)
    racing = tf.Session(config=config)
    racing.run(counter.initializer)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(racing.run, read)
        has_read.wait()
        if not overlaps:
            may_end.set()
            reading.result()
        racing.run(bump)
        may_end.set()
        assert reading.result() == 0


def no_race():
    race(overlaps=False)


def left_blocked():
    take = tf.FIFOQueue(1, tf.float32, shapes=[]).dequeue()

    def wait():
        with contextlib.suppress(tf.errors.OpError):
            session.run(take)

    waiter = threading.Thread(target=wait, daemon=True)
    waiter.start()
    waiter.join(1)


globals()[sys.argv[1]]()
session.run(cancelled, {x: 1})
