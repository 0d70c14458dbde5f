"""Writes functions of complex numbers and Fourier transforms, with TensorFlow's results: make_signal_cases.py FOLDER."""
import sys

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import function_pb2

S = tf.signal


def arithmetic(x):
    z = tf.complex(x, x[::-1]) * tf.constant([[1 + 2j], [3 - 1j], [0.5j]], tf.complex128) + 1j
    squares = tf.matmul(z[None], z[None], adjoint_b=True)[0] + z @ tf.transpose(z, conjugate=True)
    picked = tf.where(tf.equal(z, z[:1]), tf.math.conj(z), tf.cast(x, tf.complex128))
    return (tf.exp(z) / z, tf.math.log(z) - tf.sqrt(z), tf.math.angle(z), squares, tf.reduce_mean(picked, 1),
            tf.stack(tf.unstack(tf.pad(z, [[0, 0], [1, 2]]))[::-1]), tf.abs(z * 1e200) / 1e200)


def loop(x):
    step = lambda i, z: (i + 1, S.fft(z) * 0.25 + tf.cond(i > 0, lambda: z, lambda: -z))
    return [tf.while_loop(lambda i, z: i < 3, step, (0, tf.complex(x, x * x)))[1]]


def gradient(x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.reduce_sum(tf.abs(S.rfft(x)) + tf.math.real(S.ifft(tf.cast(x, tf.complex64)))[:, :1])
    return [tape.gradient(y, x)]


CASES = {
    "arithmetic": (arithmetic, (3, 4), "float64"),
    "loop": (loop, (2, 6), "float32"),
    "gradient": (gradient, (2, 8), "float32"),
    "spectrogram": (lambda x: [S.stft(x, 20, 10), S.inverse_stft(S.stft(x, 16, 8), 16, 8)], (2, 90), "float32"),
    "planes": (lambda x: [S.fftshift(S.fft2d(tf.complex(x, -x))), S.ifft3d(tf.complex(x, x * x)), S.rfft2d(x, [4, 8]),
                          S.irfft2d(S.rfft2d(x), [2, 5]), S.irfft3d(S.rfft3d(x))], (2, 3, 6), "float32"),
    "cosines": (lambda x: [S.dct(x), S.idct(x, norm="ortho")], (2, 10), "float32"),
}


def main(folder):
    random = np.random.default_rng(0)
    for name, (body, shape, dtype) in CASES.items():
        value = random.normal(size=shape).astype(dtype)
        parts = lambda y: [tf.math.real(y), tf.math.imag(y)] if y.dtype.is_complex else [y]
        concrete = tf.function(lambda x: [part for y in body(x) for part in parts(y)], autograph=False).get_concrete_function(
            tf.TensorSpec(shape, dtype, "x"))
        library = function_pb2.FunctionDefLibrary(
            function=[concrete.function_def, *concrete.graph.as_graph_def().library.function])
        signature = library.function[0].signature
        signature.name = "main"
        with open(f"{folder}/{name}.pb", "wb") as file:
            file.write(library.SerializeToString())
        np.savez(f"{folder}/{name}.in.npz", x=value)
        np.savez(f"{folder}/{name}.out.npz", **{arg.name: y for arg, y in zip(signature.output_arg, concrete(value))})


if __name__ == "__main__":
    main(sys.argv[1])
