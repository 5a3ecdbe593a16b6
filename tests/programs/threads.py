"""Threads that share a session, and a dequeue that waits for another thread's enqueue."""

import threading
import time

from v1 import tf

x = tf.placeholder(tf.float32, [], name="x")
y = tf.reduce_sum(tf.fill([64, 64], x) @ tf.eye(64), name="y")
queue = tf.FIFOQueue(1, tf.float32, shapes=[])
put, take = queue.enqueue(x), queue.dequeue(name="take")

with tf.Session() as session:

    def serve(offset):
        for i in range(50):
            session.run(y, {x: offset + i})

    threads = [threading.Thread(target=serve, args=(100 * i,)) for i in range(4)]
    threads.append(threading.Thread(target=lambda: print(session.run(take))))
    for thread in threads:
        thread.start()
    time.sleep(0.5)
    session.run(put, {x: 42})
    for thread in threads:
        thread.join()
