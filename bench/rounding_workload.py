"""Runs one model of the scored suite, and prints as JSON what the suite must know about it.

Usage: rounding_workload.py LIBRARY MODULE MODEL inference|training STEPS

MODEL is a function in MODULE. It takes a Job, runs it, and returns its Traits. For Keras layers,
`run_layers` does that.
"""

import importlib
import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from rounding_switches import Switches

ADAM_EPSILON = 1e-7
LOSS_SCALES = {"float16": 256.0}


@dataclass(frozen=True)
class Job:
    library: Any
    is_training: bool
    steps: int
    random: Any = field(default_factory=lambda: np.random.RandomState(0))
    used_switches: set[str] = field(default_factory=set)

    def switches(self, step: Any) -> Switches:
        return Switches(self.library, step, self.used_switches)

    def normal(self, *shape: int) -> Any:
        return self.random.randn(*shape).astype("f")


@dataclass(frozen=True)
class Traits:
    precision: str = "float32"  # The narrowest type that it computes in.
    suits_xla: bool = True  # False if it is eager, or draws numbers, since XLA draws others.


@dataclass(frozen=True)
class Network:
    layers: list[Any]  # Faults in an update hit the first weight of the first.
    batch: Callable[[], tuple[Any, Any]]  # Inputs and labels.
    forward: Callable[[Any, Switches], Any]  # From inputs to float32 outputs.
    loss: Callable[[Any, Any], Any]  # From labels and outputs.
    optimizer: Any


def run_layers(
    job: Job, network: Network, traits: Traits, wrap: Callable[[Any], Any] = tf.function
) -> Traits:
    # One call builds the layers. Faults are off at a negative step.
    network.forward(network.batch()[0], job.switches(-1))
    weights = [weight for layer in network.layers for weight in layer.trainable_weights]
    if job.is_training:
        network.optimizer.build(weights)

    def predict(inputs: Any, _labels: Any, step: Any) -> Any:
        switches = job.switches(step)
        return switches.output(network.forward(inputs, switches))

    def train(inputs: Any, labels: Any, step: Any) -> Any:
        switches = job.switches(step)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(network.loss(labels, network.forward(inputs, switches)))
        scale = LOSS_SCALES.get(traits.precision)
        gradients = tape.gradient(loss, weights, tf.constant(scale or 1.0))
        if scale:
            gradients = [gradient / scale for gradient in gradients]
        update(network.optimizer, gradients, weights, switches)
        return loss

    run_step = wrap(train if job.is_training else predict)
    for step in range(job.steps):
        result = run_step(*map(tf.constant, network.batch()), tf.constant(step))
        assert np.isfinite(result.numpy()).all()
    return traits


def update(optimizer: Any, gradients: list[Any], weights: list[Any], switches: Switches) -> None:
    if isinstance(optimizer, keras.optimizers.Adam):
        optimizer.epsilon = switches.adam_epsilon(ADAM_EPSILON)
    before = tf.identity(weights[0])
    optimizer.apply_gradients(zip(gradients, weights, strict=True))
    weights[0].assign(switches.updated(before, tf.identity(weights[0])))


def main(library: str, module: str, model: str, mode: str, steps: str) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(1)
    keras.utils.set_random_seed(0)
    job = Job(tf.load_op_library(library), mode == "training", int(steps))
    traits = getattr(importlib.import_module(module), model)(job)
    print(json.dumps({**asdict(traits), "switches": sorted(job.used_switches)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
