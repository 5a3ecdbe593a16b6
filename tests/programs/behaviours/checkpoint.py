"""Save, change, restore."""

import tensorflow as tf

v = tf.Variable(tf.random.normal([3]))
manager = tf.train.CheckpointManager(tf.train.Checkpoint(v=v), "saved", max_to_keep=1)
for _ in range(2):
    manager.save()
    v.assign_add(tf.ones([3]))
manager.restore_or_initialize()
print(v.numpy())
