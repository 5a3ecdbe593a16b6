"""A graph that writes through links and `..`, and dumps to the debug URL in argv[1]."""

import os
import sys

from v1 import tf

variable = tf.Variable([1.0], name="variable")
doubled = tf.multiply(variable, 2, name="doubled")
options = tf.RunOptions()
options.debug_options.debug_tensor_watch_opts.add(
    node_name="doubled", debug_ops=["DebugIdentity"], debug_urls=[sys.argv[1]]
)
with tf.Session() as session:
    session.run(variable.initializer)
    for folder in (
        "mine",
        "mine/../mine",
        "link",
        os.path.abspath("mine"),
        "../" * 20 + os.path.abspath("mine"),
    ):
        # The paths are computed, so no reading of the graph could find them.
        prefix = tf.strings.join([folder, "/"])
        session.run(tf.write_file(prefix + "precious.txt", "overwritten"))
        session.run(
            tf.raw_ops.SaveV2(
                prefix=prefix + "model",
                tensor_names=["v"],
                shape_and_slices=[""],
                tensors=[variable],
            )
        )
    session.run(tf.write_file("file_link", "overwritten"))
    session.run(doubled, options=options)
