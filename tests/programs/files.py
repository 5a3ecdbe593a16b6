"""Reads data/in.txt, writes out/copy.txt, and saves and restores a checkpoint."""

import os

from v1 import tf

os.makedirs("out", exist_ok=True)
counter = tf.Variable(1, name="counter")
saver = tf.train.Saver(sharded=True)
with tf.Session() as session:
    text = session.run(tf.read_file("data/in.txt", name="text"))
    session.run(tf.write_file("out/copy.txt", text))
    session.run(tf.write_file("../" * 12 + os.path.abspath("out/climbed.txt"), "x"))
    session.run(tf.read_file("out/copy.txt"))
    session.run(counter.initializer)
    saver.save(session, "out/model", write_meta_graph=False)
    session.run(counter.assign(5))
    saver.restore(session, "out/model")
    print(text.decode(), session.run(counter))
