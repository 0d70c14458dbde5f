"""Differentiates SavedModels in TensorFlow's Python, for PythonModelsTest.

usage: differentiate_models.py FOLDER

Each folder NAME in it is a model whose signature takes the `x` of NAME.in.npz. NAME.npz gets the signature's result `y`,
and the gradients of its sum for `x` and for the model's first trainable variable `w`. NAME.txt gets any error.
"""
import os
import pathlib
import sys

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")

import numpy as np
import tensorflow as tf

for folder in filter(pathlib.Path.is_dir, pathlib.Path(sys.argv[1]).iterdir()):
    try:
        model = tf.saved_model.load(str(folder))
        x = tf.constant(np.load(f"{folder}.in.npz")["x"])
        sources = {"x": x, "w": model.trainable_variables[0]} if x.dtype.is_floating else {}
        with tf.GradientTape() as tape:
            tape.watch(list(sources.values()))
            y = model.signatures["serving_default"](x=x)["output_0"]
        gradients = tape.gradient(y, sources) if sources else {}
        np.savez(f"{folder}.npz", y=y, **{name: tf.convert_to_tensor(value) for name, value in gradients.items()})
    except Exception as error:
        pathlib.Path(f"{folder}.txt").write_text(f"{type(error).__name__}: {error}")
