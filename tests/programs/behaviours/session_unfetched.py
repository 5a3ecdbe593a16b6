"""Training fetches nothing, so only its variables can be compared."""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
old, new = tf.Variable(tf.random_normal([3])), tf.Variable(tf.random_normal([3]), use_resource=True)
train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(tf.square(old * new)))
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for _ in range(5):
        session.run(train)
