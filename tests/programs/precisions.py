"""Programs to run in float64. Each argument names one."""

import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
rng = np.random.RandomState(0)
# Adding 1 to this changes nothing in float32.
LARGE = 2.0**25


def normal(*shape):
    return rng.normal(size=shape).astype("float32")


def lost_one(x):
    """0 in float32, and 1 in float64, for an x of LARGE."""
    return tf.abs(x + 1.0) - x


def eager():
    x = tf.constant(LARGE)
    total = tf.Variable(LARGE)
    total.assign_add(1.0)
    print((total - x).numpy(), lost_one(x).numpy())

    def looped(x):
        kept = tf.TensorArray(tf.float32, 3)
        for i in tf.range(3):
            kept = kept.write(i, x + 1.0 if i > 0 else x)
        return kept.read(2) - x

    def over_dataset(x):
        lost = 0.0
        for element in tf.data.Dataset.from_tensors(x):
            lost += lost_one(element)
        return lost

    def in_half(x):
        return tf.cast(lost_one(tf.cast(x / 2.0**12, tf.float16)), tf.float32)

    def in_complex(x):
        z = tf.complex(x, x)
        return tf.math.real(z + 1.0) - x

    for function in (lost_one, looped, over_dataset, in_half, in_complex):
        print(tf.function(function)(x).numpy())
    print(tf.function(lost_one, jit_compile=True)(x).numpy())


def session():
    v1.disable_eager_execution()
    if hasattr(v1, "disable_control_flow_v2"):
        v1.disable_control_flow_v2()
    x = v1.placeholder(tf.float32, [])
    total = v1.Variable(LARGE, use_resource=False)
    drawn = tf.random.uniform([])
    with v1.Session() as s:
        s.run(total.initializer)
        s.run(v1.assign_add(total, 1.0).op)
        print(s.run(total - x, {x: LARGE}))
        print(s.run(lost_one(drawn), {drawn: LARGE}))
        _, y = tf.while_loop(lambda i, y: i < 1, lambda i, y: (i + 1, y + 1.0), (0, x))
        print(s.run(tf.cond(x > 0, lambda: y - x, lambda: x), {x: LARGE}))
        print(s.make_callable(lost_one(x), [x])(LARGE))
        lost = lost_one(x)
        print(s.partial_run(s.partial_run_setup([lost], [x]), lost, {x: LARGE}))


def own_types():
    """Nothing here may change."""

    def ops():
        x = ones.read_value()
        return (
            tf.random.normal([4]),
            tf.random.stateless_uniform([4], [1, 2], dtype=tf.float16),
            tf.nn.dropout(x, 0.5),
            tf.bitcast(x, tf.int32),
            tf.strings.as_string(x),
            tf.io.parse_tensor(tf.io.serialize_tensor(x), tf.float32),
            tf.range(0, x[0], 0.01),
            tf.math.nextafter(x, 2 * x),
            tf.ensure_shape(tf.numpy_function(np.sqrt, [x], tf.float32), [8]),
            tf.nn.lrn(tf.reshape(x, [1, 1, 1, 8])),
            table.lookup(tf.constant([1, 2])),
            tf.experimental.Optional.from_value(x).get_value(),
        )

    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [0.1]), 0.2)
    ones = tf.Variable(tf.ones([8]))
    print(ops(), tf.function(ops)())
    checkpoint = tf.train.Checkpoint(ones=ones)
    checkpoint.restore(checkpoint.save("checkpoint"))
    print(list(tf.data.Dataset.from_tensor_slices(ones).map(lambda y: y / 3)))


def saved_model():
    module = tf.Module()
    module.one = tf.Variable(1.0)
    module.lose = tf.function(lambda x: tf.abs(x + module.one) - x)
    tf.saved_model.save(module, "model", module.lose.get_concrete_function(tf.TensorSpec([])))
    np.save("x.npy", np.float32(LARGE))
    print(tf.saved_model.load("model").signatures["serving_default"](x=tf.constant(LARGE)))


def integers():
    print(tf.function(lambda x: x * x)(tf.constant([1, 2])))


def long_mean():
    @tf.function
    def brightness(row):
        rows = tf.tile(row * 2.0, [4_000_000, 1])
        return tf.sqrt(tf.reduce_mean(rows, 0, name="average"))

    print(brightness(tf.constant([[100.3, 77.7, 51.9]])))


def tiny_values():
    @tf.function
    def shift_and_back(x, shift):
        return 0.5 * tf.subtract(tf.abs(x + shift), shift, name="unshifted")

    print(shift_and_back(tf.constant([2e-8, 4e-8]), tf.constant(1.0)))


def batch_norms():
    """Each form of the fused op, with its gradient, as eager ops and in a function."""

    def step(x, scale, offset, mean, variance, form, is_training, factor):
        with tf.GradientTape() as tape:
            tape.watch([x, scale, offset])
            results = v1.nn.fused_batch_norm(
                x, scale, offset, mean, variance, 0.01, form, is_training, None, factor
            )
            loss = tf.reduce_sum(tf.sin(results[0]))
        return results, tape.gradient(loss, [x, scale, offset])

    for form, is_training, factor in [("NHWC", True, 1), ("NCHW", True, 0.1), ("NDHWC", False, 1)]:
        values = [normal(*[3] * len(form)), normal(3), normal(3), normal(3), normal(3) ** 2]
        for run in (step, tf.function(step)):
            print(run(*map(tf.constant, values), form, is_training, factor))


def tape():
    weights = tf.Variable(normal(4, 2))
    for _ in range(3):
        with tf.GradientTape() as recorder:
            scores = tf.nn.dropout(tf.tanh(tf.matmul(normal(8, 4), weights)), 0.2)
            loss = tf.reduce_mean(tf.square(scores - 1))
        weights.assign_sub(0.1 * recorder.gradient(loss, weights))
        print(loss.numpy())


def fit(keras, policy="float32"):
    keras.mixed_precision.set_global_policy(policy)
    keras.utils.set_random_seed(0)
    layers = keras.layers
    image, words = keras.Input((6, 6, 2)), keras.Input((4,), dtype="int32")
    seen = layers.BatchNormalization()(layers.Conv2D(3, 3, use_bias=False)(image))
    seen = layers.Flatten()(layers.MaxPooling2D()(layers.ReLU()(seen)))
    read = layers.LayerNormalization()(layers.Embedding(9, 4)(words))
    read = layers.LSTM(4)(layers.MultiHeadAttention(2, 2, use_bias=False)(read, read))
    both = layers.Dropout(0.3)(layers.Concatenate()([seen, read]))
    model = keras.Model([image, words], layers.Dense(3, "softmax", dtype="float32")(both))
    model.compile("adam", "sparse_categorical_crossentropy")
    inputs = [normal(16, 6, 6, 2), rng.randint(9, size=(16, 4))]
    model.fit(inputs, rng.randint(3, size=16), batch_size=8, verbose=0)
    model.predict(inputs, verbose=0)


def keras_3(policy="float32"):
    import keras

    fit(keras, policy)


def keras_2(policy="float32"):
    import tf_keras

    fit(tf_keras, policy)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
