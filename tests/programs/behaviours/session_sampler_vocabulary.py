"""An op names its file in an attr, not in an input."""

import pathlib

import tensorflow.compat.v1 as tf

tf.disable_eager_execution()
pathlib.Path("counts.txt").write_text("red,5\ngreen,3\nblue,1\n")
sampled = tf.nn.fixed_unigram_candidate_sampler(
    tf.constant([[1]], tf.int64), 1, 2, True, 3, vocab_file="counts.txt", seed=1
)
print(tf.Session().run(sampled))
