"""Two logical CPUs keep a variable in step."""

import tensorflow as tf

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    v = tf.Variable(0.0, aggregation=tf.VariableAggregation.SUM)
step = tf.function(lambda x: strategy.run(lambda y: v.assign_add(tf.reduce_sum(y)), (x,)))
for batch in strategy.experimental_distribute_dataset(
    tf.data.Dataset.from_tensor_slices(tf.range(8.0)).batch(4)
):
    step(batch)
print(v.numpy())
