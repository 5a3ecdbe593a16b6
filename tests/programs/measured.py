"""Workloads whose costs are known. Usage: measured.py FUNCTION"""

import sys

import numpy as np


def session():
    """Grappler removes the transposes. `big` takes 4 MB."""
    from v1 import tf

    x = tf.placeholder(tf.float32, [None, None], name="x")
    count = tf.Variable(0, name="count")
    with tf.name_scope("slow"):
        turned = x
        for _ in range(100):
            turned = tf.transpose(turned, [1, 0])
        product = tf.matmul(turned, x, name="product")
    total = tf.reduce_sum(product, name="total")
    big = tf.reduce_max(tf.tile(x, [1000, 1000], name="big"), name="largest")
    step = tf.assign_add(count, 1, name="step")
    with tf.Session() as running:
        running.run(count.initializer)
        for _ in range(12):
            running.run(total, {x: np.eye(400)})
            running.run(step)
        running.run(big, {x: [[1]]})


def function():
    import tensorflow as tf

    weights = tf.Variable(np.eye(400, dtype="f"))

    @tf.function
    def train(x):
        weights.assign_add(tf.matmul(x, weights, name="product"))
        return tf.reduce_sum(weights)

    for _ in range(10):
        train(np.zeros([400, 400], "f"))


def once():
    """All of the work is in one call that changes state, and that Grappler makes quick."""
    from v1 import tf

    x = tf.placeholder(tf.float32, [None, None])
    turned = x
    for _ in range(200):
        turned = tf.transpose(turned, [1, 0])
    total = tf.Variable(0.0)
    train, tiny = total.assign_add(tf.reduce_sum(turned)), tf.size(x)
    with tf.Session() as running:
        running.run(total.initializer)
        running.run(train, {x: np.eye(1600)})
        running.run(tiny, {x: [[1]]})


def serving():
    """Many variables, a 4 MB one among them, and two functions. One call in 20 does much more."""
    import tensorflow as tf

    kept = [tf.Variable(np.ones(size, "f")) for size in [1_000_000] + [1] * 50]

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def serve(size):
        if size > 1:
            return tf.reduce_sum(tf.sort(tf.sin(kept[0][:size])), name="total")
        return tf.reduce_sum(kept[1])

    other = tf.function(lambda x: tf.reduce_sum(x, name="total"))
    for index in range(120):
        serve(200_000 if index % 20 == 7 else 1)
        other(tf.constant([1.0, 2.0]))


def pipeline():
    """Saves a MetaGraph whose batches come from a file, through two queue runners."""
    from v1 import tf

    with open("numbers.txt", "w") as file:
        file.write("1\n2\n3\n")
    _, line = tf.TextLineReader().read(tf.train.string_input_producer(["numbers.txt"]))
    batch = tf.train.batch([tf.strings.to_number(line, name="number")], 8)
    unused = tf.train.string_input_producer(["missing.txt"], name="unused")
    tf.train.batch([tf.TextLineReader().read(unused)[1]], 8)
    weights = tf.Variable(tf.random.normal([8, 50], name="noise"), name="weights")
    tf.matmul(batch[None], weights, name="scores")
    tf.global_variables_initializer()
    tf.train.export_meta_graph("pipeline.meta")


def fold():
    """Saves a graph whose result depends on Grappler."""
    from v1 import tf

    x = tf.placeholder(tf.float32, [2], name="x")
    tf.identity(tf.log(tf.nn.softmax(x)), name="y")
    tf.random.uniform([], name="noise")
    tf.io.write_graph(tf.get_default_graph(), ".", "fold.pb", as_text=False)
    np.save("x.npy", np.array([0, 200], "f"))


globals()[sys.argv[1]]()
