"""Compiles ONNX and TensorFlow models to native code, and runs them on NumPy arrays.

>>> model = plumb.compile("model.onnx", input_shapes={"x": (1, 3, 224, 224)})
>>> results = model.run({"x": image})
"""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plumb._findings import (
    Error,
    Finding,
    InternalError,
    ModelError,
    ModelWarning,
    Note,
    Remedy,
    Step,
    UsageError,
)
from plumb._runtime import Model, __version__, load

if TYPE_CHECKING:
    from plumb._compiler import Compiler

__all__ = [
    "ContainerSpec",
    "Error",
    "Finding",
    "InternalError",
    "Model",
    "ModelError",
    "ModelWarning",
    "Note",
    "Remedy",
    "Report",
    "Step",
    "TensorSpec",
    "UsageError",
    "__version__",
    "check",
    "compile",
    "load",
]

# A size, the name of an open extent, or None for an open one without a name.
Extent = int | str | None
# Text is read as `--input-shape` reads it.
Shape = Sequence[Extent] | str

# Tracebacks show the names by which these are imported.
for _exception in (Error, InternalError, ModelError, ModelWarning, UsageError):
    _exception.__module__ = __name__


class TensorSpec(NamedTuple):
    """An input or an output of a model."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[Extent, ...]


class ContainerSpec(NamedTuple):
    """An input or an output that is a list of arrays, or that may be None."""

    name: str
    dtype: np.dtype[Any]
    # "sequence", "optional" or "optional_sequence".
    kind: str


class Report(NamedTuple):
    """What `check` found. Each run checks the `requirements` on open extents."""

    inputs: list[TensorSpec | ContainerSpec]
    outputs: list[TensorSpec | ContainerSpec]
    requirements: list[str]
    parameters: int
    # None if the count depends on an open extent, a branch or a loop.
    flops: int | None


def _spell_shape(shape: Shape) -> str:
    if isinstance(shape, str):
        return shape
    return f"[{','.join('?' if extent is None else str(extent) for extent in shape)}]"


def _spell_value(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, default=lambda item: np.asarray(item).tolist())


def _make_compiler(
    target: str,
    cpu: str | None,
    precision: str,
    input_shapes: Mapping[str, Shape] | None,
    bind: Mapping[str, ArrayLike] | None,
    outputs: Sequence[str] | None,
    inference: bool,
    signature: str | None,
) -> "Compiler":
    # LLVM takes memory that a process which only loads artifacts does not need.
    from plumb._compiler import Compiler

    if isinstance(outputs, str):
        raise UsageError(f"outputs must be a list of names, such as [{outputs!r}]")
    compiler = Compiler(
        target, cpu or "", precision, outputs or (), inference, signature or ""
    )
    for name, shape in (input_shapes or {}).items():
        compiler.add_input_shape(name, _spell_shape(shape))
    for name, value in (bind or {}).items():
        if hasattr(value, "__array__"):
            compiler.bind_array(name, value)
        else:
            compiler.bind_text(name, _spell_value(value))
    return compiler


def compile(
    path: str | os.PathLike[str],
    target: str = "cpu",
    *,
    cpu: str | None = None,
    precision: str = "f32",
    input_shapes: Mapping[str, Shape] | None = None,
    bind: Mapping[str, ArrayLike] | None = None,
    outputs: Sequence[str] | None = None,
    inference: bool = False,
    signature: str | None = None,
    threads: int | None = None,
) -> Model:
    """Compiles an ONNX or TensorFlow model, or MLIR, for this machine.

    cpu: such as "x86-64-v3"; the default is the best for this machine.
    precision: "f16" or "bf16" lets the operands of float32 matrix products and
        convolutions be rounded to that type.
    input_shapes: shapes in place of the declared ones. Naming an inner tensor
        cuts the graph there.
    bind: inputs to make constant. An array must have the input's dtype; Python
        numbers and lists take it.
    outputs: any tensors of the graph; the rest is pruned.
    inference: runs batch norm and dropout as at inference.
    signature: of a SavedModel; the default is "serving_default".
    threads: how many share each run; the default is every CPU.
    """
    compiler = _make_compiler(
        target, cpu, precision, input_shapes, bind, outputs, inference, signature
    )
    return compiler.compile(path).load(threads)


def check(
    path: str | os.PathLike[str],
    target: str = "cpu",
    *,
    cpu: str | None = None,
    precision: str = "f32",
    input_shapes: Mapping[str, Shape] | None = None,
    bind: Mapping[str, ArrayLike] | None = None,
    outputs: Sequence[str] | None = None,
    inference: bool = False,
    signature: str | None = None,
) -> Report:
    """Checks a model as `compile` would, without generating code."""
    compiler = _make_compiler(
        target, cpu, precision, input_shapes, bind, outputs, inference, signature
    )
    return Report(*compiler.check(path))
