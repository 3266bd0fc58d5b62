"""Lists of arrays and None, as the tensors that stand for them in a signature.

Each function takes the signature's tensors, and for each the kind of container that
it begins, or an empty text.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plumb import ContainerSpec, ModelError, TensorSpec


def _group(
    specs: list[TensorSpec], kinds: list[str]
) -> Iterator[tuple[ContainerSpec, list[TensorSpec]]]:
    for index, (spec, kind) in enumerate(zip(specs, kinds, strict=True)):
        if kind:
            count = 3 if kind == "optional_sequence" else 2
            name = spec.name.removesuffix(".values")
            yield ContainerSpec(name, spec.dtype, kind), specs[index : index + count]


def describe(
    specs: list[TensorSpec], kinds: list[str], described: list[Any]
) -> list[Any]:
    """`described`, with each container in place of its tensors."""
    for container, parts in _group(specs, kinds):
        start = described.index(parts[0])
        described[start : start + len(parts)] = [container]
    return described


def _get_elements(container: ContainerSpec, value: Any) -> list[NDArray[Any]]:
    if value is None and container.kind != "sequence":
        return []
    if container.kind == "optional":
        return [np.asarray(value)]
    if not isinstance(value, list | tuple):
        raise ModelError(
            f"input {container.name!r} must be a list of arrays, "
            f"but is {type(value).__name__}"
        )
    return [np.asarray(element) for element in value]


def pack(
    specs: list[TensorSpec], kinds: list[str], inputs: dict[str, Any]
) -> dict[str, Any]:
    """`inputs`, with tensors in place of each container."""
    for container, parts in _group(specs, kinds):
        name = container.name
        if name not in inputs:
            raise ModelError(f"input {name!r} ({container.kind}) is missing")
        value = inputs.pop(name)
        elements = _get_elements(container, value)
        width = int(parts[1].shape[1] or 0)
        shapes = np.full((len(elements), width), -1, np.int64)
        for index, element in enumerate(elements):
            if (
                element.dtype.newbyteorder("=") != container.dtype
                or element.ndim > width
            ):
                raise ModelError(
                    f"input {name!r} must hold {container.dtype} with at most {width} "
                    f"axes, but element {index} is {element.dtype} {element.shape}"
                )
            shapes[index, : element.ndim] = element.shape
        values = np.concatenate([np.empty(0, container.dtype), *elements], axis=None)
        tensors = values, shapes, np.array(value is not None)
        inputs.update(zip((part.name for part in parts), tensors, strict=False))
    return inputs


def _split(values: NDArray[Any], shapes: NDArray[Any]) -> list[NDArray[Any]]:
    elements, start = [], 0
    for row in shapes.tolist():
        shape = [extent for extent in row if extent >= 0]
        end = start + math.prod(shape)
        elements.append(values[start:end].reshape(shape))
        start = end
    return elements


def unpack(
    specs: list[TensorSpec], kinds: list[str], results: dict[str, Any]
) -> dict[str, Any]:
    """`results`, with each container in place of its tensors."""
    for container, parts in _group(specs, kinds):
        values, shapes, *present = (results[part.name] for part in parts)
        elements = _split(values, shapes)
        if container.kind == "optional":
            results[container.name] = elements[0] if elements else None
        else:
            results[container.name] = elements if all(present) else None
    return {spec.name: results[spec.name] for spec in describe(specs, kinds, specs[:])}
