"""Producers and consumers race for a shuffling queue, which is closed under them."""

import concurrent.futures
import pathlib

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
pathlib.Path("rows.txt").write_text("".join(f"{row}\n" for row in range(50)))
_, line = tf.TextLineReader().read(tf.train.string_input_producer(["rows.txt"]))
value = tf.string_to_number(line) + tf.random_uniform([])
factor = tf.placeholder(tf.float32)
result = tf.train.shuffle_batch([value], 4, 20, 8, num_threads=3) * factor
with tf.Session() as session:
    coordinator = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(session, coordinator)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        print(len(list(pool.map(lambda i: session.run(result, {factor: i}), range(30)))))
coordinator.request_stop()
for thread in threads:
    thread.join()
