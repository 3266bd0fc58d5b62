"""Compares one artifact with onnxruntime. Arguments: NETWORK MODEL ARTIFACT.

Prints a JSON object: the worst error, and whether greedy decoding agrees.
"""

import json
import sys
from collections.abc import Callable

import numpy as np
import onnxruntime
import plumb

from .compare import Tensors, worst_error
from .published import CACHE_INPUTS, NETWORKS, Network
from .published_data import make_inputs

Runner = Callable[[Tensors], Tensors]
# "The quick brown fox", in GPT-2's vocabulary.
PROMPT = [464, 2068, 7586, 21831]
NEW_TOKENS = 20


def load_onnxruntime(model: str) -> Runner:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options)
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def decode_greedily(network: Network, run: Runner) -> list[int]:
    """Starts from an empty cache, and feeds each step's cache to the next."""
    empty = make_inputs(network, {"batch": 1, "length": 0, "past": 0, "total": 0})
    cache = [empty[name] for name in CACHE_INPUTS]
    tokens = list(PROMPT)
    for _ in range(NEW_TOKENS):
        past = cache[0].shape[2]
        step = {
            "input_ids": np.array([tokens[past:]]),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(past, len(tokens))[None],
        }
        results = run(step | dict(zip(CACHE_INPUTS, cache, strict=True)))
        logits, *cache = results.values()
        tokens.append(int(logits[0, -1].argmax()))
    return tokens


def main(name: str, model: str, artifact: str) -> None:
    network = NETWORKS[name]
    ours, theirs = plumb.load(artifact).run, load_onnxruntime(model)
    trials = [make_inputs(network, sizes) for sizes in network.trials]
    error = max(worst_error(ours(inputs), theirs(inputs), ()) for inputs in trials)
    same_tokens = None
    if CACHE_INPUTS[0] in network.inputs:
        same_tokens = decode_greedily(network, ours) == decode_greedily(network, theirs)
    print(json.dumps({"error": error, "same_tokens": same_tokens}))


if __name__ == "__main__":
    main(*sys.argv[1:])
