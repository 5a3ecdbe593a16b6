"""Runs on two tasks. The servers listen on every interface, so this needs a network namespace."""

from v1 import tf

cluster = tf.train.ClusterSpec({"ps": ["localhost:2222"], "worker": ["localhost:2223"]})
servers = [tf.train.Server(cluster, job, 0) for job in ("ps", "worker")]
with tf.device("/job:ps/task:0"):
    weights = tf.Variable([1.0, 2.0], name="weights")
with tf.device("/job:worker/task:0/cpu:0"):
    x = tf.placeholder(tf.float32, [2], name="x")
    step = tf.assign_add(weights, x * x, name="step")
with tf.Session(servers[1].target) as session:
    session.run(weights.initializer)
    for i in range(3):
        print(session.run(step, {x: [i, 1]}).tolist())
