"""One task of a cluster, which says when it is ready. It needs a network namespace."""

import sys

from v1 import tf

cluster = tf.train.ClusterSpec({"ps": ["localhost:3222"], "worker": ["localhost:3223"]})
config = tf.ConfigProto()
config.graph_options.rewrite_options.disable_meta_optimizer = True
server = tf.train.Server(cluster, sys.argv[1], 0, config=config)
print("ready", flush=True)
sys.stdin.read()
