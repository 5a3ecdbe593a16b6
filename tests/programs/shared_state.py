"""State that a dataset's function changes. Usage: shared_state.py LIBRARY CASE..."""

import sys

import tensorflow as tf

library = tf.load_op_library(sys.argv[1])


def mapped(update):
    def function(key):
        with tf.control_dependencies([update(key)]):
            return tf.identity(key)

    return tf.data.Dataset.range(4).map(function)


def counter():
    seen = tf.Variable(0)
    for _ in mapped(lambda _: seen.assign_add(1)):
        print(seen.numpy())


def generator():
    numbers = tf.random.Generator.from_seed(1)
    dataset = mapped(lambda _: numbers.normal([]))
    for _ in range(2):
        list(dataset)
        print(tf.function(numbers.normal)([2]))


def metric():
    total = tf.Variable(0.0)
    dataset = mapped(
        lambda key: total.assign_add(library.planted(tf.cast([key], tf.float32), 1)[0])
    )
    for _ in range(2):
        list(dataset)
        print(total / 4)
        total.assign(0.0)


def table():
    seen = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, 0)
    list(mapped(lambda key: seen.insert(key, key)))
    print(seen.size())


def session():
    with tf.Graph().as_default(), tf.compat.v1.Session() as runner:
        seen = tf.Variable(0)
        iterator = tf.compat.v1.data.make_initializable_iterator(
            mapped(lambda _: seen.assign_add(1))
        )
        runner.run(seen.initializer)
        runner.run(iterator.initializer)
        runner.run(iterator.get_next())
        runner.run(seen)


def read_by_map():
    weight, seen = tf.Variable([1.0]), tf.Variable(0.0)
    tf.function(lambda: tf.size(weight.assign_add(library.planted([1.0], 1))))()
    list(mapped(lambda _: seen.assign_add(weight[0])))
    print(weight * 2)


def one_shot_training():
    with tf.Graph().as_default(), tf.compat.v1.Session() as runner:
        rows = tf.data.Dataset.from_tensor_slices([[1.0], [2.0]])
        row = tf.compat.v1.data.make_one_shot_iterator(rows).get_next()
        weight = tf.Variable([1.0])
        runner.run(weight.initializer)
        runner.run(weight.assign_add(library.planted(row, 1)).op)


def images():
    pictures = tf.data.Dataset.from_tensor_slices(tf.random.uniform([12, 128, 128, 3]))
    list(pictures.map(tf.image.random_flip_left_right))


for case in sys.argv[2:]:
    globals()[case]()
