"""Times a training step of the example's GPT in JAX, with the sizes of GptSteps.java."""
import statistics
import time

import jax
import jax.numpy as jnp

VOCABULARY, STEPS, WIDTH, HEADS, LAYERS, DROPOUT, BATCH = 96, 128, 384, 6, 4, 0.1, 16
PEAK, WARMUP, TOTAL, DECAY = 3e-3, 100, 1000, 0.1


def initial():
    keys = iter(jax.random.split(jax.random.key(1), 100))
    normal = lambda *shape: 0.02 * jax.random.normal(next(keys), shape)
    linear = lambda rows, columns: (normal(rows, columns), jnp.zeros(columns))
    norm = lambda: (jnp.ones(WIDTH), jnp.zeros(WIDTH))
    block = lambda: dict(
        first=norm(), second=norm(), expand=linear(WIDTH, 4 * WIDTH), shrink=linear(4 * WIDTH, WIDTH),
        **{name: linear(WIDTH, WIDTH) for name in ("query", "key", "value", "mix")})
    return dict(characters=normal(VOCABULARY, WIDTH), positions=normal(STEPS, WIDTH), last=norm(),
                head=linear(WIDTH, VOCABULARY), blocks=[block() for _ in range(LAYERS)])


def linear(weights, x):
    return x @ weights[0] + weights[1]


def norm(weights, x):
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * weights[0] + weights[1]


def attend(block, x):
    query, key, value = (linear(block[name], x).reshape(BATCH, STEPS, HEADS, -1).swapaxes(1, 2)
                         for name in ("query", "key", "value"))
    scores = query @ key.swapaxes(-1, -2) / (WIDTH // HEADS) ** 0.5
    weights = jax.nn.softmax(jnp.where(jnp.tri(STEPS, dtype=bool), scores, -jnp.inf))
    return linear(block["mix"], (weights @ value).swapaxes(1, 2).reshape(x.shape))


def loss(model, windows, key):
    def dropout(x, place):
        return jnp.where(jax.random.uniform(jax.random.fold_in(key, place), x.shape) >= DROPOUT, x / (1 - DROPOUT), 0)

    x = model["characters"][windows[:, :-1]] + model["positions"]
    for layer, block in enumerate(model["blocks"]):
        x += dropout(attend(block, norm(block["first"], x)), 2 * layer)
        hidden = jax.nn.gelu(linear(block["expand"], norm(block["second"], x)), approximate=False)
        x += dropout(linear(block["shrink"], hidden), 2 * layer + 1)
    logs = jax.nn.log_softmax(linear(model["head"], norm(model["last"], x)))
    return -jnp.take_along_axis(logs, windows[:, 1:, None], -1).mean()


def train(state, text):
    model, means, squares, step = state
    sampling, dropout = jax.random.split(jax.random.fold_in(jax.random.key(0), step))
    windows = text[jax.random.randint(sampling, (BATCH, 1), 0, len(text) - STEPS) + jnp.arange(STEPS + 1)]
    value, gradients = jax.value_and_grad(loss)(model, windows, dropout)
    length = jnp.sqrt(sum(jnp.sum(g * g) for g in jax.tree.leaves(gradients)))
    gradients = jax.tree.map(lambda g: g / jnp.maximum(length, 1), gradients)
    falling = 0.1 + 0.45 * (1 + jnp.cos(jnp.pi * jnp.minimum((step - WARMUP) / (TOTAL - WARMUP), 1)))
    rate = PEAK * jnp.where(step < WARMUP, step / WARMUP, falling)
    step += 1
    means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
    squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, squares, gradients)
    model = jax.tree.map(
        lambda w, m, s: w - rate * (m / (1 - 0.9 ** step) / (jnp.sqrt(s / (1 - 0.999 ** step)) + 1e-8) + DECAY * w),
        model, means, squares)
    return (model, means, squares, step), value


def main():
    model = initial()
    state = (model, jax.tree.map(jnp.zeros_like, model), jax.tree.map(jnp.zeros_like, model), jnp.int32(0))
    text = jax.random.randint(jax.random.key(3), (100_000,), 0, VOCABULARY)
    step, millis = jax.jit(train, donate_argnums=0), []
    for _ in range(12):
        start = time.perf_counter()
        state, _ = jax.block_until_ready(step(state, text))
        millis.append((time.perf_counter() - start) * 1e3)
    print(f"JAX: {statistics.median(millis[3:]):.0f} ms")


if __name__ == "__main__":
    main()
