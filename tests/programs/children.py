"""A forked child, a child run by exec, and then the parent: each reads what the last one saved."""

import os
import subprocess
import sys

from v1 import tf


def count_up(restore):
    counter = tf.Variable(0, name="counter")
    saver = tf.train.Saver()
    with tf.Session() as session:
        if restore:
            saver.restore(session, "./state")
        else:
            session.run(counter.initializer)
        print(session.run(tf.assign_add(counter, 1)), flush=True)
        saver.save(session, "./state", write_meta_graph=False)


if len(sys.argv) > 1:
    count_up(restore=True)
    sys.exit()
child = os.fork()
if child == 0:
    count_up(restore=False)
    os._exit(0)
os.waitpid(child, 0)
subprocess.run([sys.executable, __file__, "child"], check=True)
count_up(restore=True)
