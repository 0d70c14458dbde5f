"""Makes whole models, and runs them in TensorFlow. Called by `compare-models`.

Each line of input is `make|tf|tf-xla APPLICATION FOLDER`, and gets one line in reply. `make` writes a SavedModel of that
name from keras.applications, with its .in.npz and .out.npz; the others give the median call in microseconds.
"""
import contextlib
import functools
import pathlib
import sys

import numpy as np

from peer import median_microseconds

SIDE = 224


def make(stem):
    import keras

    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = getattr(keras.applications, stem.name)(weights=None, input_shape=(SIDE, SIDE, 3), classifier_activation=None)
    images = rng.uniform(0, 255, (5, SIDE, SIDE, 3)).astype(np.float32)
    # With fresh statistics the output no longer depends on the input. With no offsets, rounding errors grow at each layer.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(rng.uniform(0.5, 1.5, layer.beta.shape))
    model(images[1:], training=True)
    model.export(str(stem), verbose=False)
    signature = saved_model(stem).signatures["serving_default"]
    feeds = {name: images[:1] for name in signature.structured_input_signature[1]}
    np.savez(f"{stem}.in.npz", **feeds)
    np.savez(f"{stem}.out.npz", **{name: value.numpy() for name, value in signature(**feeds).items()})
    return 0


@functools.lru_cache(1)
def saved_model(stem):
    import tensorflow as tf

    return tf.saved_model.load(str(stem))


def time_peer(mode, stem):
    import tensorflow as tf

    signature = saved_model(stem).signatures["serving_default"]
    call = tf.function(lambda **x: signature(**x), autograph=False, jit_compile=True) if mode == "tf-xla" else signature
    tensors = {name: tf.constant(array) for name, array in np.load(f"{stem}.in.npz").items()}
    return median_microseconds(lambda: call(**tensors))


def main():
    for line in sys.stdin:
        mode, name, folder = line.rstrip("\n").split(maxsplit=2)
        stem = pathlib.Path(folder, name)
        with contextlib.redirect_stdout(sys.stderr):
            reply = make(stem) if mode == "make" else time_peer(mode, stem)
        print(reply, flush=True)


if __name__ == "__main__":
    main()
