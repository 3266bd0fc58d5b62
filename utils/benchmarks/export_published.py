"""Exports a published network with open extents. Arguments: NAME EXPORTER FILE."""

import sys
from collections.abc import Callable
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from .export import write_onnx
from .published import NETWORKS
from .published_data import make_inputs

Forward = Callable[[Any, list[Tensor]], tuple[Tensor, ...]]


def step_gpt2(model: Any, inputs: list[Tensor]) -> tuple[Tensor, ...]:
    """The logits, and then the cache in the order of its inputs."""
    tokens, mask, positions, *cache = inputs
    past = transformers.DynamicCache(zip(cache[::2], cache[1::2], strict=True))
    result = model(tokens, past, mask, position_ids=positions)
    return result.logits, *(half for layer in result.cache for half in layer[:2])


def decode_whisper(model: Any, inputs: list[Tensor]) -> tuple[Tensor, ...]:
    tokens, encoded = inputs
    result = model(
        decoder_input_ids=tokens,
        # Without a mask, the model calls an op that TorchScript cannot export.
        decoder_attention_mask=torch.ones_like(tokens),
        encoder_outputs=(encoded,),
        use_cache=False,
    )
    return (result.logits,)


# Each network's class in transformers, and how it is called.
CALLS: dict[str, tuple[str, Forward]] = {
    "minilm": ("BertModel", lambda model, inputs: model(*inputs)[:1]),
    "distilgpt2": ("GPT2LMHeadModel", step_gpt2),
    "whisper-encoder": ("WhisperModel", lambda m, inputs: m.encoder(*inputs)[:1]),
    "whisper-decoder": ("WhisperForConditionalGeneration", decode_whisper),
    "vit": ("ViTForImageClassification", lambda model, inputs: model(*inputs)[:1]),
    "detr": ("DetrForObjectDetection", lambda model, inputs: model(*inputs)[:2]),
}


class Wrapper(nn.Module):
    """Gives a network the flat lists of tensors that an exporter wants."""

    def __init__(self, name: str) -> None:
        super().__init__()
        kind, self.call = CALLS[name]
        self.model = getattr(transformers, kind).from_pretrained(
            NETWORKS[name].repository, attn_implementation="eager"
        )

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        return self.call(self.model, inputs)


def export(name: str, exporter: str, path: str) -> None:
    network = NETWORKS[name]
    arrays = make_inputs(network, network.trials[0])
    axes = {name: spec.open_axes() for name, spec in network.inputs.items()}
    options = (
        {"dynamo": True, "dynamic_shapes": (list(axes.values()),), "verbose": False}
        if exporter == "dynamo"
        else {"dynamic_axes": axes}
    )
    inputs = [torch.from_numpy(array) for array in arrays.values()]
    write_onnx(Wrapper(name).eval(), (inputs,), path, list(arrays), **options)


if __name__ == "__main__":
    export(*sys.argv[1:])
