"""Feeds and fetches every dtype that this TensorFlow can, and saves what it got in argv[1]."""

import sys

import numpy as np
from tensorflow.python.framework import dtypes
from v1 import tf

random = np.random.RandomState(0)
fetched = {}


def values_for(dtype, shape):
    count = int(np.prod(shape))
    if dtype == tf.string:
        sizes = [0, 5, 22, 23, 300]
        texts = [b"\xff\x00" * (sizes[i % 5] // 2) + b"z" * (i % 2) for i in range(count)]
        return np.array(texts, dtype=object).reshape(shape)
    if dtype.is_quantized:
        plain = np.dtype(dtype.as_numpy_dtype)[0]
        return random.randint(0, 100, count).astype(plain).view(dtype.as_numpy_dtype).reshape(shape)
    values = random.randn(count) * 2
    if dtype.is_complex:
        values = values + 1j * random.randn(count)
    elif "int" in dtype.name:
        values = random.randint(0, 2, count) if dtype.size == 1 else np.abs(values * 1000)
    return values.astype(dtype.as_numpy_dtype).reshape(shape)


all_dtypes = {value for value in vars(dtypes).values() if isinstance(value, tf.DType)}
feedable = [d for d in all_dtypes if d == d.base_dtype and d not in (tf.resource, tf.variant)]
with tf.Session() as session:
    for dtype in sorted(feedable, key=lambda d: d.as_datatype_enum):
        with tf.Graph().as_default(), tf.Session() as own:
            fed = tf.placeholder(dtype, name=dtype.name)
            copy = tf.identity(fed, name=dtype.name + "_copy")
            for shape in [(), (0,), (2, 0, 3), (70000,), (2, 3)]:
                try:
                    result = own.run(copy, {fed: values_for(dtype, shape)})
                except (tf.errors.OpError, TypeError, ValueError):
                    break  # This TensorFlow cannot feed it either.
            else:
                fetched[dtype.name] = result

    special = tf.constant([np.nan, np.inf, -np.inf, -0.0], name="special")
    session.run(special)
    session.run(tf.zeros([1] * 8 + [3], name="many_dimensions"))

numbers = {name: value for name, value in fetched.items() if name != "string"}
plain = {
    name: value[value.dtype.names[0]] if value.dtype.names else value.astype(np.complex128)
    for name, value in numbers.items()
}
np.savez(sys.argv[1], **plain)
print(" ".join(fetched))
