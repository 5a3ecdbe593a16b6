"""GPflow fits a sparse GP: with SciPy, and then with Adam on shuffled minibatches."""

import gpflow
import numpy as np
import tensorflow as tf

x = np.random.rand(200, 1) * 6
y = np.sin(x) + 0.1 * np.random.randn(200, 1)
inducing = np.linspace(0, 6, 8)[:, None]
model = gpflow.models.SVGP(
    gpflow.kernels.SquaredExponential(), gpflow.likelihoods.Gaussian(), inducing, num_data=200
)
gpflow.optimizers.Scipy().minimize(
    model.training_loss_closure((x, y)), model.trainable_variables, options={"maxiter": 30}
)

batches = iter(tf.data.Dataset.from_tensor_slices((x, y)).repeat().shuffle(200).batch(20))
loss = model.training_loss_closure(batches)
optimizer = gpflow.keras.tf_keras.optimizers.Adam(1e-3)


@tf.function
def step():
    optimizer.minimize(loss, model.trainable_variables)


for _ in range(20):
    step()
print(model.predict_f_samples(x[:2], 3).shape)
assert np.abs(model.predict_f(x)[0] - np.sin(x)).mean() < 0.3
