"""A Session restores a variable in a function, as from a SavedModel. `scale` changes the value."""

import sys

from v1 import tf

weights = tf.Variable([1.0, 2.0], use_resource=True)


@tf.function
def restore():
    (saved,) = tf.raw_ops.RestoreV2(
        prefix="saved", tensor_names=["weights"], shape_and_slices=[""], dtypes=[tf.float32]
    )
    weights.assign(saved * 2 if sys.argv[1] == "scale" else tf.identity(saved), read_value=False)
    return tf.constant(0)


save = tf.raw_ops.SaveV2(
    prefix="saved", tensor_names=["weights"], shape_and_slices=[""], tensors=[tf.ones(2)]
)
load, total = restore(), tf.reduce_sum(weights)
with tf.Session() as session:
    session.run(save)
    session.run(load)
    print(session.run(total))
