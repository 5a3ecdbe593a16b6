"""What a replay cannot repeat, beside something that it can. argv[1] picks one."""

import contextlib
import sys
import threading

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


def race():
    counter = tf.Variable(0, use_resource=True)
    bump = tf.assign_add(counter, 1)
    session.run(counter.initializer)
    threads = [
        threading.Thread(target=lambda: [session.run(bump) for _ in range(300)]) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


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
