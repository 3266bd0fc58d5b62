"""What is measured: a model, and what the user said of its inputs and outputs."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

# The largest error in relative norm that counts as agreement.
TOLERANCE = 1e-4
ENGINES = ("plumb", "onnxruntime", "tensorflow", "openvino", "iree")
# The peers that read each format. The first gives the expected results.
PEERS = {
    "ONNX": ("onnxruntime", "openvino", "iree"),
    "SavedModel": ("tensorflow", "openvino"),
    "frozen graph": ("tensorflow", "openvino"),
    "checkpoint": ("tensorflow",),
}


@dataclass(frozen=True)
class Case:
    name: str
    path: str
    input_shapes: Sequence[str] = ()
    inputs_file: str | None = None
    outputs: Sequence[str] = ()
    unordered: Sequence[str] = ()
    tolerance: float = TOLERANCE
    # More of them for `plumb compile`.
    flags: Sequence[str] = ()
    # Whether Plumb compiles for the shapes that the model declares.
    is_open: bool = False

    @property
    def format(self) -> str:
        path = Path(self.path)
        if path.is_dir():
            return "SavedModel"
        return {".pb": "frozen graph", ".meta": "checkpoint"}.get(path.suffix, "ONNX")

    @property
    def reference(self) -> str:
        return PEERS[self.format][0]

    def engines(self, wanted: Sequence[str]) -> list[str]:
        """Those of `wanted` that read this format."""
        return [e for e in wanted if e == "plumb" or e in PEERS[self.format]]

    def save(self, folder: Path) -> None:
        (folder / "case.json").write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> "Case":
        return cls(**json.loads((folder / "case.json").read_text()))
