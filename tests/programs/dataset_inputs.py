"""Results that only reach a random dataset. Usage: dataset_inputs.py LIBRARY CASE..."""

import os
import signal
import sys
from pathlib import Path

import tensorflow as tf
from tensorflow.python.framework.function import Defun

Dataset = tf.data.Dataset
library = tf.load_op_library(sys.argv[1])
X = tf.constant([0.25, 3.0, 7.5])
TABLE = tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.float32, shared_name="table")


def planted(x):
    return library.planted(x, 1)


def noisy(x):
    return x + tf.random.uniform([])


@tf.function
def as_list(x):
    return tf.raw_ops.TensorListFromTensor(tensor=planted(x), element_shape=tf.zeros([0], tf.int32))


@tf.function
def ragged(x):
    rows = tf.RaggedTensor.from_row_lengths(planted(x), [1, 2])
    return Dataset.from_tensor_slices(rows).map(noisy)


@tf.function
def sparse(x):
    rows = tf.SparseTensor([[0, 0], [0, 1], [1, 1]], planted(x), [2, 2])
    return Dataset.from_tensor_slices(rows).map(lambda row: noisy(row.values))


def eager_list(x):
    items = as_list(x)

    def stacked(_):
        return tf.raw_ops.TensorListStack(
            input_handle=items, element_shape=-1, element_dtype=tf.float32
        )

    return Dataset.range(2).map(stacked).map(noisy)


traced_list = tf.function(eager_list)


@tf.function
def table(x):
    keys = tf.range(3, dtype=tf.int64)
    tf.raw_ops.LookupTableImportV2(table_handle=TABLE, keys=keys, values=planted(x))

    def found(key):
        return noisy(tf.raw_ops.LookupTableFindV2(table_handle=TABLE, keys=key, default_value=0.0))

    return Dataset.range(3).map(found)


@tf.function
def length(x):
    return Dataset.from_tensors(1.0).repeat(tf.cast(planted(x)[2], tf.int64)).map(noisy)


def twin_lengths(_):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:

        @Defun(tf.int64, tf.int64)
        def repeated(first, second):
            one = Dataset.from_tensors(1.0)
            return one.repeat(first).concatenate(one.repeat(second))._variant_tensor

        x = tf.compat.v1.placeholder(tf.float32, [1])
        made = repeated(*(tf.cast(each[0], tf.int64) for each in (x, planted(x))))
        ones = tf.data.experimental.from_variant(made, tf.TensorSpec([]))
        iterator = tf.compat.v1.data.make_initializable_iterator(ones.map(noisy))
        session.run(iterator.initializer, {x: [3.0]})
        return [session.run(iterator.get_next())]


@tf.function(experimental_attributes={"_noinline": True})
def not_inlined(x):
    return Dataset.from_tensor_slices(planted(x)).map(noisy)


@tf.function
def nested(x):
    return not_inlined(x).take(2)


def one_shot(_):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        numbers = Dataset.from_tensor_slices(planted(tf.constant([1.0, 2.0]))).map(noisy)
        return [session.run(tf.compat.v1.data.make_one_shot_iterator(numbers).get_next())]


def eager_ragged(x):
    rows = tf.RaggedTensor.from_row_lengths(planted(x), [1, 2])
    return Dataset.from_tensor_slices(rows).map(noisy)


def vocabulary_file():
    Path("words.txt").write_text("a\nb\nc\n")
    index = tf.lookup.TextFileIndex
    lines = tf.lookup.TextFileInitializer(
        "words.txt", tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    return tf.lookup.StaticHashTable(lines, -1)


def vocabulary(_):
    words = vocabulary_file()
    ids = Dataset.from_tensor_slices(["c", "a"]).map(words.lookup)
    return ids.map(lambda word: noisy(tf.cast(word, tf.float32)))


def computed_table(_):
    entries = Dataset.range(3).map(lambda key: (key, planted(X)[key]))
    numbers = tf.data.experimental.table_from_dataset(entries, default_value=0.0)
    return Dataset.range(3).map(lambda key: noisy(numbers.lookup(key)))


def loaded_vocabulary(_):
    module = tf.Module()
    module.words = vocabulary_file()
    module.find = tf.function(module.words.lookup, input_signature=[tf.TensorSpec([], tf.string)])
    tf.saved_model.save(module, "model")
    loaded = tf.saved_model.load("model")
    ids = Dataset.from_tensor_slices(["c", "a"]).map(loaded.find)
    return list(ids.map(lambda word: noisy(tf.cast(word, tf.float32))))


def direct_lookup(_):
    return vocabulary_file().lookup(tf.constant(["c", "a"]))


def session_table(_, is_killed=False):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        fixed = tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.float32)
        entries = Dataset.range(3).map(lambda key: (key, tf.cast(key, tf.float32)))
        session.run(
            tf.raw_ops.InitializeTableFromDataset(
                table_handle=fixed, dataset=entries._variant_tensor
            )
        )

        def found(key):
            return noisy(
                tf.raw_ops.LookupTableFindV2(table_handle=fixed, keys=key, default_value=0.0)
            )

        iterator = tf.compat.v1.data.make_initializable_iterator(Dataset.range(3).map(found))
        session.run(iterator.initializer)
        element = session.run(iterator.get_next())
        if is_killed:
            killed(None)
        return [element]


def killed(_):
    os.kill(os.getpid(), signal.SIGKILL)


def killed_session(_):
    session_table(None, is_killed=True)


for case in sys.argv[2:]:
    for _ in globals()[case](X):
        pass
