"""Stages that draw their seeds only once an iterator is made."""

import tensorflow as tf

Dataset = tf.data.Dataset
print(list(Dataset.sample_from_datasets([Dataset.range(9), Dataset.range(10, 19)]).batch(20)))
print(list(Dataset.random().take(2)))
