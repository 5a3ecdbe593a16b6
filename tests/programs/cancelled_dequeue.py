"""An op fails, and so cancels a dequeue beside it. The queue's order is left to chance."""

import contextlib

from v1 import tf

queue = tf.RandomShuffleQueue(4, 0, [tf.float32], [[]])
count = tf.Variable(0, use_resource=False)
slow = tf.reduce_sum(tf.random.normal([300, 300], seed=1))
with tf.control_dependencies([slow]):
    limited = count.count_up_to(1)
both = [limited, queue.dequeue()]
with tf.Session() as session:
    session.run([count.initializer, queue.enqueue(2.0)])
    print(session.run(both))
    for _ in range(5):
        with contextlib.suppress(tf.errors.OutOfRangeError):
            session.run(both)
