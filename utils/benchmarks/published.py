"""The published networks that utils/agreement runs, and the shapes it tries."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Sizes = Mapping[str, int]
EXPORTERS = ("torchscript", "dynamo")
GPT2_LAYERS = 6


@dataclass(frozen=True)
class Input:
    """A name in `shape` is an open extent.

    The elements are noise, tokens, a mask whose last item is partly padding, the
    last positions of the `total`, or the item's `length`, unless `values` lists them.
    """

    shape: str
    kind: Literal["noise", "tokens", "mask", "positions", "length"] = "noise"
    values: tuple[float, ...] = ()

    def open_axes(self) -> dict[int, str]:
        return {i: w for i, w in enumerate(self.shape.split()) if not w.isdecimal()}

    def sizes(self, sizes: Sizes) -> list[int]:
        return [sizes[w] if w in sizes else int(w) for w in self.shape.split()]


@dataclass(frozen=True)
class Network:
    inputs: Mapping[str, Input]
    # Sizes for the open extents. The exporters trace the first.
    trials: tuple[Sizes, ...]
    # The weights for PyTorch, and a finished model as OWNER/REPOSITORY/PATH.
    repository: str | None = None
    onnx_file: str | None = None
    # What onnxruntime's transformer optimiser is told: type, heads and width.
    fusion: tuple[str, int, int] | None = None

    def forms(self) -> list[str]:
        return [
            *(EXPORTERS if self.repository else ()),
            *(["fused"] if self.fusion else []),
            *(["hub"] if self.onnx_file else []),
        ]


TOKENS = Input("batch length", "tokens")
CACHE_INPUTS = [f"past_{i}" for i in range(2 * GPT2_LAYERS)]

NETWORKS = {
    "minilm": Network(
        {
            "input_ids": TOKENS,
            "attention_mask": Input("batch length", "mask"),
            "token_type_ids": Input("batch length", "mask"),
        },
        tuple({"batch": b, "length": n} for b, n in [(2, 9), (1, 1), (3, 77)]),
        "sentence-transformers/all-MiniLM-L6-v2",
        "Xenova/all-MiniLM-L6-v2/onnx/model.onnx",
        ("bert", 12, 384),
    ),
    "distilgpt2": Network(
        {
            "input_ids": TOKENS,
            "attention_mask": Input("batch total", "mask"),
            "position_ids": Input("batch length", "positions"),
            **dict.fromkeys(CACHE_INPUTS, Input("batch 12 past 64")),
        },
        tuple(
            {"batch": b, "length": n, "past": past, "total": past + n}
            for b, n, past in [(2, 5, 3), (1, 17, 0), (3, 1, 40)]
        ),
        "distilbert/distilgpt2",
        fusion=("gpt2", 12, 768),
    ),
    "whisper-encoder": Network(
        {"input_features": Input("batch 80 3000")},
        ({"batch": 2}, {"batch": 1}),
        "openai/whisper-tiny",
        fusion=("bart", 6, 384),
    ),
    "whisper-decoder": Network(
        {"input_ids": TOKENS, "encoded": Input("batch frames 384")},
        tuple(
            {"batch": b, "length": n, "frames": frames}
            for b, n, frames in [(2, 5, 70), (1, 1, 1500), (3, 19, 1500)]
        ),
        "openai/whisper-tiny",
        fusion=("bart", 6, 384),
    ),
    "vit": Network(
        {"pixel_values": Input("batch 3 224 224")},
        ({"batch": 2}, {"batch": 1}),
        "google/vit-base-patch16-224",
        fusion=("vit", 12, 768),
    ),
    "detr": Network(
        {
            "pixel_values": Input("batch 3 height width"),
            "pixel_mask": Input("batch height width", "mask"),
        },
        tuple(
            {"batch": b, "height": h, "width": w}
            for b, h, w in [(2, 200, 264), (1, 333, 241), (1, 32, 65)]
        ),
        "facebook/detr-resnet-50",
    ),
    "piper": Network(
        {
            "input": TOKENS,
            "input_lengths": Input("batch", "length"),
            # The scales of the noise, of the durations, and of their noise.
            "scales": Input("3", values=(0, 1, 0)),
        },
        tuple({"batch": b, "length": n} for b, n in [(1, 31), (2, 12), (1, 3)]),
        onnx_file="rhasspy/piper-voices/en/en_US/ljspeech/medium/"
        "en_US-ljspeech-medium.onnx",
    ),
}
