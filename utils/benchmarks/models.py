"""The table of models, and the cache of their files."""

import re
from dataclasses import dataclass
from pathlib import Path

from .case import TOLERANCE
from .environment import CACHE, install, make_once, run_module

TOKENS = 128
QUANTISED = ("int8", "int8-dynamic", "int4")
# A code that rounds the other way moves what follows it by a whole step. Dynamic
# quantisation then picks other scales too.
QUANTISED_TOLERANCE = 0.2


@dataclass(frozen=True)
class Recipe:
    """Where a model comes from.

    torchvision, transformers and networks.py give an architecture, with seeded weights.
    timm gives published weights. hub gives a published ONNX file, as
    OWNER/REPOSITORY/PATH. keras gives a SavedModel with seeded weights. tf2onnx
    converts the model that it names, and the sources in QUANTISED quantise it.
    """

    source: str
    name: str
    # Of the input of an exported model.
    shape: tuple[int, ...] = (1, 3, 224, 224)
    keep_batch_norm: bool = False
    input_shapes: tuple[str, ...] = ()

    @property
    def tolerance(self) -> float:
        return QUANTISED_TOLERANCE if self.source in QUANTISED else TOLERANCE

    def __str__(self) -> str:
        if self.source in QUANTISED:
            return f"{self.name}, quantised to {self.source} by onnxruntime"
        weights = "published" if self.source in ("timm", "hub") else "seeded"
        return f"{self.source} {self.name}, {weights} weights"


def keras_recipes(application: str, size: int) -> dict[str, Recipe]:
    """One network with one set of weights, as a SavedModel and as ONNX."""
    name, shapes = f"keras-{application.lower()}", (f"input=1x{size}x{size}x3",)
    return {
        name: Recipe("keras", application, input_shapes=shapes),
        f"{name}-onnx": Recipe("tf2onnx", name, input_shapes=shapes),
    }


KERAS_RECIPES = {
    **keras_recipes("ResNet50", 224),
    **keras_recipes("MobileNetV2", 224),
    **keras_recipes("InceptionV3", 299),
    **keras_recipes("EfficientNetB0", 224),
}
TEXT_SHAPES = tuple(
    f"{name}=1x{TOKENS}" for name in ("input_ids", "attention_mask", "token_type_ids")
)
RECIPES = {
    "resnet50": Recipe("timm", "resnet50.a1_in1k"),
    "mobilenetv2": Recipe("torchvision", "mobilenet_v2", keep_batch_norm=True),
    "minilm": Recipe(
        "hub", "Xenova/all-MiniLM-L6-v2/onnx/model.onnx", input_shapes=TEXT_SHAPES
    ),
    "resnet50-int8": Recipe("int8", "resnet50"),
    "mobilenetv2-int8": Recipe("int8", "mobilenetv2"),
    "minilm-int8": Recipe("int8-dynamic", "minilm", input_shapes=TEXT_SHAPES),
    "minilm-int4": Recipe("int4", "minilm", input_shapes=TEXT_SHAPES),
    "lstm": Recipe("networks.py", "lstm", (1, 49, 40)),
    "mlp": Recipe("networks.py", "mlp", (1, 64)),
    "resnet18": Recipe("torchvision", "resnet18"),
    "resnext50": Recipe("torchvision", "resnext50_32x4d"),
    "densenet121": Recipe("torchvision", "densenet121"),
    "squeezenet": Recipe("torchvision", "squeezenet1_1"),
    "shufflenetv2": Recipe("torchvision", "shufflenet_v2_x1_0"),
    "mobilenetv3-small": Recipe("torchvision", "mobilenet_v3_small"),
    "efficientnet-b0": Recipe("torchvision", "efficientnet_b0"),
    "convnext-tiny": Recipe("torchvision", "convnext_tiny"),
    "resnet34-batch8": Recipe("torchvision", "resnet34", (8, 3, 128, 128)),
    "googlenet-odd": Recipe("torchvision", "googlenet", (1, 3, 187, 251)),
    "regnet-y": Recipe("torchvision", "regnet_y_400mf"),
    "unet": Recipe("networks.py", "unet", (1, 3, 256, 256)),
    "gru": Recipe("networks.py", "gru", (1, 100, 80)),
    "unet-odd": Recipe("networks.py", "unet", (2, 3, 112, 176)),
    "decoder": Recipe("networks.py", "decoder", (1, 6, 2, 8, 127, 64)),
    "efficientnet-v2": Recipe("torchvision", "efficientnet_v2_s", (1, 3, 203, 203)),
    "swin": Recipe("torchvision", "swin_t"),
    "mnasnet": Recipe("torchvision", "mnasnet1_0"),
    "deeplab": Recipe("torchvision", "deeplabv3_mobilenet_v3_large", (1, 3, 257, 257)),
    "keras-xception": Recipe("keras", "Xception", input_shapes=("input=1x299x299x3",)),
    "lraspp": Recipe("torchvision", "lraspp_mobilenet_v3_large"),
    "vit": Recipe("torchvision", "vit_b_32"),
    "bert": Recipe("transformers", "bert"),
    "gpt2": Recipe("transformers", "gpt2"),
    **KERAS_RECIPES,
}
DEFAULT_MODELS = [
    "resnet18",
    "resnet50",
    "mobilenetv2",
    "mobilenetv3-small",
    "efficientnet-b0",
    "convnext-tiny",
    "minilm",
]
GROUPS = {
    "small": ["lstm", "mlp"],
    "int8": ["resnet50-int8", "mobilenetv2-int8", "minilm-int8"],
    "others": [
        "resnet34-batch8",
        "googlenet-odd",
        "squeezenet",
        "mnasnet",
        "vit",
        "swin",
        "efficientnet-v2",
        "unet-odd",
        "decoder",
        "keras-xception",
    ],
    "keras": list(KERAS_RECIPES),
}


def find_recipe(name: str) -> Recipe | None:
    """Looks up a name from the table, or timm/NAME."""
    if match := re.fullmatch(r"timm/([\w.-]+)", name):
        return Recipe("timm", match[1])
    return RECIPES.get(name)


def make_model(name: str, recipe: Recipe) -> Path:
    """Returns the model's path in the cache, after making it if it is not there."""

    def make(unfinished: Path) -> None:
        if recipe.source == "hub":
            run_module("download", recipe.name, unfinished)
        elif recipe.source == "keras":
            install("requirements-tensorflow.txt")
            run_module("export_keras", recipe.name, unfinished)
        elif recipe.source == "tf2onnx":
            install("requirements-tensorflow.txt")
            original = make_model(recipe.name, RECIPES[recipe.name])
            flags = f"--saved-model={original}", f"--output={unfinished}", "--opset=17"
            run_module("tf2onnx.convert", *flags)
        elif recipe.source in QUANTISED:
            original = make_model(recipe.name, RECIPES[recipe.name])
            run_module("quantize", name, original, unfinished)
        else:
            install("requirements-export.txt")
            run_module("export", name, unfinished)

    file = name if recipe.source == "keras" else f"{name}.onnx"
    return make_once(CACHE / "models" / file, make)
