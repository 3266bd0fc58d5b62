"""Builds a model in PyTorch and exports it to ONNX. Arguments: NAME FILE."""

import sys
import warnings
from typing import Any

import torch
from torch import nn

from .models import TOKENS, Recipe, find_recipe
from .networks import NETWORKS

Inputs = dict[str, torch.Tensor]
TRANSFORMER_LAYERS = 4


def randomize(model: nn.Module) -> None:
    """Replaces the constants that training starts from, which hide a wrong result.

    A zero bias or a unit scale can be dropped unnoticed, and so can the whole branch
    before ViT's zero head or ConvNeXt's tiny layer scale.
    """
    for name, parameter in model.named_parameters():
        if parameter.min() != parameter.max():
            continue
        if name.endswith("scale") or (name.endswith("weight") and parameter.dim() == 1):
            nn.init.uniform_(parameter, 0.5, 1.0)
        else:
            nn.init.normal_(parameter, std=0.1)


def calibrate(model: nn.Module, images: torch.Tensor) -> None:
    """Fits each batch norm to its input, so that activations keep their size."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            # An untrained network with centred activations is chaotic: it magnifies
            # rounding at each layer. A positive shift keeps most of them linear.
            nn.init.uniform_(layer.bias, 0.0, 1.0)
            layer.momentum = 1.0
            layer.train()
    model(images)


def seed_weights(model: nn.Module, shape: tuple[int, ...]) -> tuple[nn.Module, Inputs]:
    randomize(model)
    calibrate(model, torch.randn(4, *shape[1:]))
    return model, {"input": torch.randn(shape)}


def build_own(recipe: Recipe) -> tuple[nn.Module, Inputs]:
    return seed_weights(NETWORKS[recipe.name](), recipe.shape)


def build_torchvision(recipe: Recipe) -> tuple[nn.Module, Inputs]:
    from torchvision import models

    is_segmenter = recipe.name in models.list_models(models.segmentation)
    options = {"weights_backbone": None} if is_segmenter else {}
    return seed_weights(models.get_model(recipe.name, **options), recipe.shape)


def build_timm(recipe: Recipe) -> tuple[nn.Module, Inputs]:
    import timm

    model = timm.create_model(recipe.name, pretrained=True, exportable=True)
    return model, {"input": torch.randn(1, *model.pretrained_cfg["input_size"])}


def build_transformers(recipe: Recipe) -> tuple[nn.Module, Inputs]:
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(
        recipe.name, num_hidden_layers=TRANSFORMER_LAYERS, use_cache=False
    )
    model = AutoModel.from_config(config, attn_implementation="eager")
    randomize(model)
    tokens = torch.randint(config.vocab_size, (1, TOKENS))
    return model, {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}


def build(recipe: Recipe) -> tuple[nn.Module, Inputs]:
    """Returns the model, ready for inference, and example inputs."""
    builders = {
        "torchvision": build_torchvision,
        "networks.py": build_own,
        "timm": build_timm,
        "transformers": build_transformers,
    }
    torch.manual_seed(0)
    with torch.no_grad():
        model, inputs = builders[recipe.source](recipe)
    return model.eval(), inputs


def write_onnx(
    model: nn.Module,
    arguments: tuple[object, ...],
    path: str,
    names: list[str],
    **options: Any,
) -> None:
    """Exports with TorchScript, unless `options` asks for dynamo."""
    # The tracer warns of each shape that it compares.
    warnings.simplefilter("ignore", torch.jit.TracerWarning)
    warnings.simplefilter("ignore", DeprecationWarning)
    if not options.get("dynamo"):
        options |= {"dynamo": False, "opset_version": 17}
    torch.onnx.export(model, arguments, path, input_names=names, **options)


def export(recipe: Recipe, path: str) -> None:
    model, inputs = build(recipe)
    is_text = recipe.source == "transformers"
    write_onnx(
        model,
        () if is_text else tuple(inputs.values()),
        path,
        list(inputs),
        kwargs=inputs if is_text else None,
        output_names=["output"],
        do_constant_folding=not recipe.keep_batch_norm,
    )


if __name__ == "__main__":
    export(
        find_recipe(sys.argv[1]) or sys.exit(f"unknown model '{sys.argv[1]}'"),
        sys.argv[2],
    )
