"""The faults that a model of the scored suite can have. Each is off until a setup turns it on.

A switch that is off leaves every bit as it was. The environment variable FAULT_<SWITCH> turns it
on; see fault_op.c.
"""

from dataclasses import dataclass
from typing import Any

import tensorflow as tf

WRONG_ROW = 1


def as_half(x: Any) -> Any:
    """Keeps 11 of float32's 24 bits, by Veltkamp's splitting.

    As with a kernel that cuts corners, no float16 op shows, and float64 stays accurate.
    """
    spread = x * 2.0**13 + x
    return spread - (spread - x)


def is_wrong_row(x: Any) -> Any:
    rows = tf.equal(tf.range(x.shape[0]), WRONG_ROW)
    return tf.reshape(rows, [-1] + [1] * (len(x.shape) - 1))


@dataclass(frozen=True)
class Switches:
    """The switches of one step."""

    library: Any
    step: Any
    used: set[str]  # Gains the name of each switch that the model has.

    def size(self, switch: str) -> Any:
        self.used.add(switch)
        variable = tf.constant(list(f"FAULT_{switch}\0".encode()), tf.uint8)
        return tf.cast(tf.reshape(self.library.fault_size(variable, self.step), []), tf.float32)

    def is_on(self, switch: str) -> Any:
        return tf.not_equal(self.size(switch), 0.0)

    def norm_epsilon(self, epsilon: float) -> Any:
        return epsilon * (1 + self.size("NORM_EPSILON"))

    def adam_epsilon(self, epsilon: float) -> Any:
        return epsilon * (1 + self.size("ADAM_EPSILON"))

    def swap_axes(self, x: Any, first: int = 1, second: int = 2) -> Any:
        """The two axes must be of one length."""
        order = list(range(len(x.shape)))
        order[first], order[second] = second, first
        return tf.where(self.is_on("AXES"), tf.transpose(x, order), x)

    def matmul(self, a: Any, b: Any) -> Any:
        """Of float32 matrices, whose operands the fault rounds to half precision."""
        is_on = self.is_on("MATMUL")
        a, b = (x + tf.stop_gradient(tf.where(is_on, as_half(x) - x, 0.0)) for x in (a, b))
        return tf.matmul(a, b)

    def output(self, x: Any) -> Any:
        """The faults scale it, or give one row its neighbour's result."""
        x = tf.where(self.is_on("ROW") & is_wrong_row(x), tf.roll(x, 1, axis=0), x)
        return x * (1 + self.size("OUTPUT"))

    def updated(self, before: Any, after: Any) -> Any:
        """A variable's next value. The faults scale its update, or lose one row of it."""
        size = self.size("UPDATE")
        after = tf.where(tf.equal(size, 0.0), after, before + (1 + size) * (after - before))
        return tf.where(self.is_on("ROW") & is_wrong_row(after), before, after)
