"""A checkpoint with an iterator is saved, moved by Python, restored and deleted."""

import os
import shutil

import tensorflow as tf

numbers = iter(tf.data.Dataset.range(20).shuffle(20))
checkpoint = tf.train.Checkpoint(v=tf.Variable(1.0), numbers=numbers)
for _ in range(2):
    print(next(numbers))
    path = checkpoint.save("new/model")
    print(next(numbers))
os.rename("new", "best")
checkpoint.restore(path.replace("new", "best"))
print(next(numbers))
shutil.rmtree("best")
print(tf.io.matching_files("best/*"))
