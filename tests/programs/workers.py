"""One worker of a cluster of two, on fixed local ports. Usage: workers.py INDEX CASE"""

import json
import os
import sys

import numpy as np

index = int(sys.argv[1])
cluster = {"worker": ["localhost:23451", "localhost:23452"]}
os.environ["TF_CONFIG"] = json.dumps(
    {"cluster": cluster, "task": {"type": "worker", "index": index}}
)

import tensorflow as tf  # noqa: E402

if "WRONG_KERNEL" in os.environ:
    tf.load_library(os.environ["WRONG_KERNEL"])
strategy = tf.distribute.MultiWorkerMirroredStrategy()


def fit(spoils=False):
    import tf_keras as keras

    rows = np.random.default_rng(index).normal(size=(32, 4)).astype(np.float32)
    rows[:, 0] = np.abs(rows[:, 0])
    if spoils and index == 1:
        rows[6, 0] = -1
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.OFF
    data = tf.data.Dataset.from_tensor_slices((rows, rows[:, 1:2])).batch(8).with_options(options)
    with strategy.scope():
        root = keras.layers.Lambda(lambda x: x + tf.sqrt(x[:, :1]), name="root")
        layers = [keras.layers.Dense(8, "tanh"), keras.layers.Dropout(0.2), keras.layers.Dense(1)]
        model = keras.Sequential([keras.Input((4,)), root, *layers])
        model.compile("adam", "mse")
    model.fit(data, epochs=2, verbose=0)


def nan():
    fit(spoils=True)


def exchanges():
    @tf.function
    def step(x):
        def on_replica(x):
            replica = tf.distribute.get_replica_context()
            return replica.all_reduce("mean", tf.tanh(x)), replica.all_gather(tf.identity(x), 0)

        return strategy.run(on_replica, (x,))

    for number in range(3):
        print(step(tf.constant([number + index / 4, 1.0])))
    print(strategy.reduce("sum", strategy.run(lambda: tf.constant(index + 1.0)), None))


globals()[sys.argv[2]]()
