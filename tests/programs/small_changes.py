"""Changes that nothing else in the program shows. Usage: small_changes.py CASE [new]

With "second", the run is the new one if it is the second in this folder, as under `check`.
"""

import contextlib
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

runs = len(list(Path().glob("run-*")))
Path(f"run-{runs}").touch()
is_new = "new" in sys.argv or ("second" in sys.argv and runs == 1)
x = np.arange(12, dtype="f").reshape(4, 3) + 1
weights = tf.Variable(np.arange(6, dtype="f").reshape(3, 2) / 7, name="weights")
model = tf.function(lambda x: x @ weights)
factor = 3.0 if is_new else 2.0
# With this, the two runs' calls are not the same one by one.
unused = [tf.Variable(0) for _ in range("other" in sys.argv)]


def printed():
    @tf.function
    def show(x):
        tf.print(tf.reduce_sum(x @ weights) * factor)

    model(x)
    show(x)


def summed():
    total = tf.Variable(0.0, name="total")

    @tf.function
    def add(x):
        total.assign_add(tf.reduce_sum(x @ weights) * factor)

    model(x)
    add(x)
    print(total.numpy())


def add_up(totals, amount):
    @tf.function
    def add(x):
        for scale, total in enumerate(totals, 1):
            total.assign_add(tf.cast(amount(x @ weights) * scale, total.dtype))

    model(x)
    add(x)
    print(totals[0].numpy())


def summed_beside_another():
    totals = [tf.Variable(0.0, name="total") for _ in range(1 + len(unused))]
    add_up(totals, lambda y: tf.reduce_sum(y) * (1.5 if is_new else 1))


def summed_under_another_name():
    total = tf.Variable(0.0, name="sum" if unused else "total")
    add_up([total], lambda y: tf.reduce_sum(y) * factor)


def no_longer_summed():
    total = tf.Variable(0.0, name="total")

    @tf.function
    def add(x):
        y = x @ weights
        if not is_new:
            total.assign_add(tf.reduce_sum(y))
        return y

    add(x)


def counted():
    add_up([tf.Variable(0, name="hits")], lambda y: tf.math.count_nonzero(y > 4 * factor))


def joined():
    rows = tf.concat([x[:2], x[2:]], 0) if unused else tf.constant(x)
    print((tf.sqrt(rows) * factor).numpy())


def trained_until_the_data_ends():
    @tf.function
    def epoch(batches):
        for _ in tf.range(100):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.sin(next(batches) @ weights)) * factor
            weights.assign_sub(tape.gradient(loss, weights) / 1000)

    with contextlib.suppress(tf.errors.OutOfRangeError):
        epoch(iter(tf.data.Dataset.from_tensor_slices(x).batch(2)))


def last_batch_before_the_data_ends():
    @tf.function
    def three_steps(batches):
        for _ in tf.range(3):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.sin(next(batches) @ weights))
            weights.assign_sub(tape.gradient(loss, weights) / 1000)

    batches = iter(tf.data.Dataset.from_tensor_slices(np.vstack([x[:3], x[3:] * factor])).batch(1))
    with contextlib.suppress(tf.errors.OutOfRangeError):
        three_steps(batches)
        three_steps(batches)


def masked_by_one_function():
    drop = tf.function(lambda y: tf.nn.dropout(y, 0.5))
    tf.function(lambda x: (drop(x @ weights) - drop(x @ weights)) * factor)(x)


def masked_by_one_function_in_two_layers():
    drop = tf.function(lambda y: tf.nn.dropout(y, 0.5))
    tf.function(lambda x: drop(drop(x) @ weights) * factor)(x)


def masked_in_two_halves():
    encode = tf.function(lambda rows: tf.nn.dropout(rows @ weights, 0.5))
    tf.function(lambda x: (encode(x[:2]) - encode(x[2:])) * factor)(x)


def walked_at_random():
    @tf.function
    def walk(x):
        for _ in tf.range(3):
            x += tf.random.normal(x.shape) * factor
        return x

    walk(x @ weights)


def shuffled_and_cut():
    rows = tf.gather(x, tf.random.shuffle(tf.range(4)))
    start = np.random.randint(2)
    print(rows.numpy(), tf.constant(x)[start : start + 2, :].numpy())
    tf.function(lambda x: x @ weights * factor)(x)


def not_reset(name="sums"):
    sums = tf.Variable(tf.zeros(2), name=name)

    @tf.function
    def add(x):
        sums.assign_add(tf.reduce_sum(x @ weights, 0))

    add(x)
    if not is_new:
        sums.assign(tf.zeros(2))
    add(x)


def average_not_reset():
    not_reset("running_average")


def descend(loss_of):
    with tf.GradientTape() as tape:
        loss = loss_of()
    weights.assign_sub(1e-4 * tape.gradient(loss, weights))
    return loss


def not_reset_while_training():
    sums = tf.Variable(tf.zeros(2), name="sums")

    @tf.function
    def step(x):
        sums.assign_add(tf.reduce_sum(x, 0)[:2])
        descend(lambda: tf.nn.l2_loss(x @ weights))
        return sums / 4

    step(x)
    if not is_new:
        sums.assign(tf.zeros(2))
    step(x)


def half_reset_by_the_update():
    sums = tf.Variable(tf.zeros([3, 2]), name="sums")

    @tf.function
    def accumulate(x):
        sums.assign_add(tf.transpose(x) @ (x @ weights))

    @tf.function
    def apply():
        weights.assign_sub(1e-4 * sums)
        sums.assign(sums * (0.5 if is_new else 0.0))

    for _ in range(2):
        accumulate(x)
        apply()


def variance_of_masks(x):
    samples = tf.map_fn(lambda _: tf.nn.dropout(x @ weights, 0.5), tf.zeros(5))
    return tf.reduce_sum(tf.math.reduce_variance(samples, 0)) * factor


def masked_in_a_loop_while_training():
    tf.function(lambda x: descend(lambda: variance_of_masks(x)))(x)


def trained_with_masks_in_a_loop():
    @tf.function
    def train(x):
        for _ in tf.range(3):
            descend(lambda: tf.nn.l2_loss(tf.nn.dropout(x @ weights, 0.5)) * factor)

    train(x)


@tf.function
def recur(x):
    state = tf.ones([4, 2])
    for _ in tf.range(3):
        state = tf.nn.dropout(state + x @ weights, 0.5)
    return state


def recurred_twice():
    tf.function(lambda x: (recur(x) - recur(x)) * factor)(x)


def recurred_in_a_loop():
    samples = tf.function(lambda x: tf.map_fn(lambda _: recur(x), tf.zeros(5)))
    tf.function(lambda x: tf.math.reduce_variance(samples(x), 0) * factor)(x)


def recurred_on_other_inputs():
    tf.function(lambda x: (recur(x) - recur(x + 1)) * factor)(x)


def recurred_on_each_input():
    tf.function(lambda x: tf.map_fn(recur, tf.stack([x, x + 1])) * factor)(x)


def masked_in_a_loop():
    tf.function(variance_of_masks)(x)


def noise_drawn_in_a_loop():
    @tf.function
    def spread(x):
        noise = tf.map_fn(lambda _: tf.random.normal([4, 2]), tf.zeros(5))
        return tf.math.reduce_variance(x @ weights + noise, 0) * factor

    spread(x)


def run_in_a_session(build):
    """Its loops are TensorFlow 1's, of Enter and Exit nodes."""
    tf.compat.v1.disable_control_flow_v2()
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        fed = tf.compat.v1.placeholder(tf.float32, x.shape)
        kernel = tf.Variable(x[:3], name="kernel")
        session.run(kernel.initializer)
        session.run(build(fed @ kernel), {fed: x})


def masked_in_a_sessions_loop():
    def spread(y):
        samples = tf.map_fn(lambda _: tf.nn.dropout(y, 0.5), tf.zeros(5))
        return tf.math.reduce_variance(samples, 0) * factor

    run_in_a_session(spread)


def masked_after_a_sessions_loop():
    run_in_a_session(lambda y: tf.nn.dropout(tf.map_fn(tf.sqrt, y), 0.5) * factor)


def masked_alike():
    @tf.function
    def both(x):
        y = x @ weights
        first = tf.nn.dropout(y, 0.5)
        return first + (first if is_new else tf.nn.dropout(y, 0.5))

    both(x)


def masked_twice():
    @tf.function
    def disagreement(x):
        y = x @ weights
        return tf.reduce_sum((tf.nn.dropout(y, 0.5) - tf.nn.dropout(y, 0.5)) ** 2) * factor

    disagreement(x)


def reshaped():
    y = tf.constant(x) @ weights
    sums = tf.reduce_sum(y, axis=int(is_new))
    print(y.numpy(), sums.numpy())


def flattened_before_the_call():
    """Eager ops may also fall into calls on either side of a Flatten layer."""
    batches = [x.reshape(4, 1, 3), x.reshape(4, 1, 3) + 1]
    if "other" not in sys.argv:
        batches[0] = x
    rows = tf.concat([tf.reshape(batch, [4, 3]) for batch in batches], 0)
    print((rows @ weights * factor).numpy())


def warmed_up():
    model(tf.random.normal(x.shape))
    model(tf.constant(x * factor))


def warmed_up_by_numpy():
    model(tf.constant(np.random.rand(4, 3).astype("f")))
    model(tf.constant(x * factor))


def flipped():
    flip = slice(None, None, -1 if is_new else 1)
    for rows in (
        tf.data.Dataset.from_tensor_slices(x).shuffle(4).map(lambda row: row[flip]).batch(2)
    ):
        model(rows)


def rescaled_beside_unseeded_split():
    rows = np.random.RandomState(0).rand(64, 3).astype("f")
    model(tf.constant(rows[np.random.permutation(64)[:48]] * (255 if is_new else 1)))


def labels_shuffled_apart():
    rows = tf.data.Dataset.from_tensor_slices(
        np.tile(x, [8, 1]) * np.arange(32, dtype="f")[:, None]
    )
    parts = [rows, rows.map(lambda row: row[:2])]
    pairs = tf.data.Dataset.zip(*(part.shuffle(32) if is_new else part for part in parts))

    @tf.function
    def error(batches):
        inputs, labels = next(batches)
        return tf.reduce_sum(labels - inputs @ weights)

    batches = iter(pairs.shuffle(32).batch(16))
    error(batches)
    error(batches)


def reversed_rows():
    model(tf.constant(x[::-1] if is_new else x))


def large_ids():
    ids = tf.constant([[100_000_000 + is_new] * 3] * 4, tf.int64)
    tf.function(lambda ids: tf.cast(ids % 7, tf.float32) @ weights)(ids)


def prepared():
    tf.function(tf.sqrt)(tf.constant(x * factor))
    drawn = tf.Variable(tf.random.normal([3, 2]))
    tf.function(lambda x: x @ drawn)(x)


def rate_beside_unseeded_weights():
    weights.assign(np.random.rand(3, 2))
    rate = tf.Variable(factor / 1000, name="rate")

    @tf.function
    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum((x @ weights) ** 2)
        weights.assign_sub(rate * tape.gradient(loss, weights))
        return loss

    step(x)


globals()[sys.argv[1]]()
