"""Updates large variables six times, and prints the seconds of each update.

Usage: snapshot_workload.py FLOATS
"""

import sys
import time

import tensorflow.compat.v1 as tf

VARIABLES = 25

tf.disable_eager_execution()
size = int(sys.argv[1]) // VARIABLES
variables = [tf.Variable(tf.random.normal([size], seed=seed)) for seed in range(VARIABLES)]
change = tf.fill([size], tf.placeholder_with_default(0.001, []))
update = tf.group([variable.assign_add(change) for variable in variables])
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(6):
        time.sleep(1.5)  # The recorder catches up.
        start = time.perf_counter()
        session.run(update)
        print(time.perf_counter() - start)
