"""Converts a well-known model, soundly, to each format. Usage: public_conversions.py MODEL

It writes saved_model/, inputs.npz, model.onnx and model.tflite.
"""

import sys

import keras
import numpy as np
import tensorflow as tf
import tf2onnx

rng = np.random.default_rng(0)
keras.utils.set_random_seed(0)


def with_real_statistics(model, images):
    """With the first moving averages, a deep network's activations would vanish or explode."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)
    return model


def application(make):
    images = rng.uniform(-1, 1, (8, 224, 224, 3)).astype(np.float32)
    model = with_real_statistics(make(weights=None), images)
    return model, lambda images: model(images), {"images": images[:2]}


def lstm():
    layers = [keras.layers.Embedding(100, 16), keras.layers.LSTM(32), keras.layers.Dense(5)]
    model = keras.Sequential([keras.Input((12,), dtype="int32"), *layers])
    return model, lambda ids: model(ids), {"ids": rng.integers(0, 100, (4, 12), np.int32)}


def distilbert():
    import transformers

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    # tf2onnx cannot convert the exact GELU.
    model = transformers.TFAutoModelForSequenceClassification.from_pretrained(
        name, activation="gelu_new"
    )
    texts = ["A fine film.", "It was far too long, and the plot made no sense.", "Hm."]
    tokens = transformers.AutoTokenizer.from_pretrained(name)(texts, padding=True)
    inputs = {key: np.array(tokens[key], np.int32) for key in ("input_ids", "attention_mask")}
    return model, lambda input_ids, attention_mask: model(input_ids, attention_mask).logits, inputs


MODELS = {
    "mobilenet": lambda: application(keras.applications.MobileNetV2),
    "resnet": lambda: application(keras.applications.ResNet50),
    "lstm": lstm,
    "distilbert": distilbert,
}

model, call, inputs = MODELS[sys.argv[1]]()
np.savez("inputs.npz", **inputs)
# LiteRT's own ops run a loop only over a batch of a fixed size.
batch = 1 if sys.argv[1] == "lstm" else None


def specs(rows):
    return [tf.TensorSpec((rows, *x.shape[1:]), x.dtype, key) for key, x in inputs.items()]


def export(folder, rows):
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serving_default", call, specs(rows))
    archive.write_out(folder, verbose=False)


export("saved_model", None)
tf2onnx.convert.from_function(tf.function(call), specs(None), output_path="model.onnx")
if batch:
    export("fixed_batch", batch)
converter = tf.lite.TFLiteConverter.from_saved_model(
    "fixed_batch" if batch else "saved_model", ["serving_default"]
)
with open("model.tflite", "wb") as file:
    file.write(converter.convert())
