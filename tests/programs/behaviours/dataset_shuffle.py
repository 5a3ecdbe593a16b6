"""An unseeded shuffle comes out anew in each epoch."""

import tensorflow as tf

numbers = tf.data.Dataset.range(40).shuffle(40).map(lambda x: x * x).batch(20)
epochs = [[batch.numpy().tolist() for batch in numbers] for _ in range(2)]
assert epochs[0] != epochs[1]
print(list(tf.data.Dataset.range(9).shuffle(9, reshuffle_each_iteration=False).repeat(2).batch(18)))
print(list(tf.data.Dataset.range(9).shuffle(9).repeat(2).batch(18)))
