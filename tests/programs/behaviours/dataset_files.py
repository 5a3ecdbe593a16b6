"""TFRecords found by a glob, and a CSV file."""

import pathlib

import numpy as np
import tensorflow as tf

pathlib.Path("data").mkdir()
for shard in range(3):
    with tf.io.TFRecordWriter(f"data/{shard}.tfrecord") as writer:
        writer.write(np.random.bytes(9))
pathlib.Path("rows.csv").write_text("1,2.5\n3,4.5\n")
print(list(tf.data.Dataset.list_files("data/*.tfrecord").interleave(tf.data.TFRecordDataset)))
print(list(tf.data.experimental.CsvDataset("rows.csv", [tf.int32, tf.float32])))
