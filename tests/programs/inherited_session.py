"""A forked child that goes on using its parent's session, and then the parent again."""

import os

from v1 import tf

counter = tf.Variable(0, name="counter")
bump = tf.assign_add(counter, 1, name="bump")
# A forked child has none of its parent's threads, so only a session without any can be inherited.
config = tf.ConfigProto(inter_op_parallelism_threads=-1, intra_op_parallelism_threads=1)
session = tf.Session(config=config)
session.run(counter.initializer)
session.run(bump)
child = os.fork()
if child == 0:
    print([int(session.run(bump)) for _ in range(2)], flush=True)
    os._exit(0)
os.waitpid(child, 0)
print(session.run(bump))
