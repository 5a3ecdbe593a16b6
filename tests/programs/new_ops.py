"""Uses two ops that TensorFlow 1.14 lacks, and one whose attrs have grown since."""

from v1 import tf

x = tf.placeholder(tf.float32, [2, 2], name="x")
with tf.Session() as session:
    session.run(tf.matmul(x, x), {x: [[1, 2], [3, 4]]})
    session.run([tf.math.erfinv(x), tf.math.xlog1py(x, x)], {x: [[0, 0.1], [0.2, 0.3]]})
    session.run(tf.matmul(x, x), {x: [[1, 2], [3, 5]]})
