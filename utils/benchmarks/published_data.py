"""Seeded input data for the published networks."""

import numpy as np

from .compare import Array
from .published import Input, Network, Sizes

# Every network's vocabulary has this many tokens.
TOKEN_COUNT = 130


def make_input(spec: Input, sizes: Sizes, rng: np.random.Generator) -> Array:
    shape = spec.sizes(sizes)
    if spec.values:
        return np.array(spec.values, np.float32)
    if spec.kind == "noise":
        return rng.standard_normal(shape, np.float32)
    if spec.kind == "tokens":
        return rng.integers(TOKEN_COUNT, size=shape)
    if spec.kind == "length":
        return np.full(shape, sizes["length"])
    if spec.kind == "positions":
        return np.tile(np.arange(sizes["past"], sizes["total"]), (shape[0], 1))
    mask = np.ones(shape, np.int64)
    mask[-1, ..., shape[-1] - shape[-1] // 4 :] = 0
    return mask


def make_inputs(network: Network, sizes: Sizes) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    return {name: make_input(spec, sizes, rng) for name, spec in network.inputs.items()}
