"""Writes what NumPy, JAX and Optax give, for ReferenceValuesTest: make_references.py FOLDER."""
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import safetensors.numpy

jax.config.update("jax_enable_x64", True)
random = np.random.default_rng(0)
x, row = random.normal(size=(3, 4, 5)), random.normal(size=5)
picks = random.integers(-4, 4, size=(1, 6, 5)).astype("int32")
q, k, v = (random.normal(size=(1, 2, steps, 2)) for steps in (270, 290, 290))
mask = random.uniform(size=(270, 290)) < 0.7
signal = random.normal(size=(2, 402))


def attention(q, k, v, mask):
    return jax.nn.softmax(jnp.where(mask, q @ k.swapaxes(-1, -2) / np.sqrt(2), -np.inf)) @ v


def trained(optimizer):
    w = jnp.asarray(x)
    state = optimizer.init(w)
    for _ in range(6):
        update, state = optimizer.update(jax.grad(lambda w: jnp.sum(jnp.sin(w) * w))(w), state, w)
        w = optax.apply_updates(w, update)
    return w


def parts(z):
    return np.stack([z.real, z.imag])


at, causal = jnp.asarray(x).at, np.tri(270, 290, 20, dtype=bool)
cosine = optax.warmup_cosine_decay_schedule(0, 0.1, 2, 5, 0.01)
values = {
    "variance": x.var((0, 2)), "std": x.std(-1, keepdims=True), "swapAxes": x.swapaxes(0, -1),
    "with": at[1:, ::-2].set(row), "with an ellipsis": at[..., -2].set(7), "withAdded": at[-1, None, 1:3].add(row),
    "with a row": at[-2].set(row), "withSlice": jax.lax.dynamic_update_slice_in_dim(x, 2 * x[:, :2], 1, 1),
    "eye": np.eye(3), "linspace": np.linspace(0.1, -3, 7), "tril": np.tril(x, -1), "triu": np.triu(x, 2),
    "roll": np.roll(x, -7, 1), "norm": np.linalg.norm(x, axis=1), "logSumExp": jax.nn.logsumexp(500 * x, 2),
    "takeAlongAxis": np.take_along_axis(x, picks, 1), "einsum": np.einsum("abc,c,dbe,e->ad", x, row, x, row),
    "attention": attention(q, k, v, True), "masked attention": attention(q, k, v, mask),
    "causal attention": attention(q, k, v, causal),
    "attention's gradient": jax.grad(lambda k: jnp.sum(jnp.sin(attention(q, k, k, causal))))(k),
    "attention's tangent": jax.jvp(lambda q: attention(q, k, v, causal), (q,), (q,))[1],
    "linear schedule": np.array([optax.linear_schedule(1, 0.2, 4)(i) for i in range(7)], "float32"),
    "cosine schedule": np.array([cosine(i) for i in range(7)], "float32"),
    "AdamW": trained(optax.adamw(0.1, weight_decay=0.3)),
    "clipped AdamW": trained(optax.chain(optax.clip_by_global_norm(7.5), optax.adamw(cosine, 0.8, 0.9, 1e-3, weight_decay=0.3))),
    "globalNorm": np.float32(optax.global_norm([x, row])),
    "ifft": parts(np.fft.ifft(x + 2j * x, axis=1)), "irfft": np.fft.irfft(x + 1j * x * x, 9, 1),
}
for length in (1, 7, 67, 128, 148, 402):
    values[f"fft {length}"] = parts(np.fft.fft(signal[0, :length] + 1j * signal[1, :length]))
    values[f"rfft {length}"] = parts(np.fft.rfft(signal[0, :length]))
np.savez_compressed(f"{sys.argv[1]}/values.npz", **values, x=x, row=row, picks=picks, q=q, k=k, v=v, mask=mask, signal=signal)
safetensors.numpy.save_file(
    {"layers/0/weight": np.arange(6, dtype="float32").reshape(2, 3), "half": np.array([0.5, -2], "float16"),
     "count": np.array(7, "int64"), "flags": np.array([True, False]), "empty": np.zeros((0, 2), "uint8")},
    f"{sys.argv[1]}/weights.safetensors", metadata={"format": "np"})
