"""Plumb behind ONNX's standard backend interface. It needs the `onnx` package.

>>> outputs = plumb.onnx_backend.prepare(model).run([image])

Ranks are fixed at compile time. So where an input names axes, or has no declared
rank, the model is compiled when it runs, once for each such value or rank. The
compiler sees no other input.
"""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import plumb

__all__ = [
    "Backend",
    "PreparedModel",
    "is_compatible",
    "prepare",
    "run_model",
    "run_node",
    "supports_device",
]

_NEEDS_AXES = re.compile(
    r"'ax[ei]s' must be known at compile time, but depends on the data of '(.*)';"
)


def _lacks_rank(info: onnx.ValueInfoProto) -> bool:
    kind = info.type.WhichOneof("value")
    return kind == "tensor_type" and not info.type.tensor_type.HasField("shape")


class PreparedModel(base.BackendRep):
    """A model, and what has been compiled of it. `options` go to `plumb.compile`."""

    def __init__(self, model: onnx.ModelProto, **options: Any) -> None:
        graph = model.graph
        weights = {each.name for each in graph.initializer}
        weights |= {each.values.name for each in graph.sparse_initializer}
        inputs = [each for each in graph.input if each.name not in weights]
        self._inputs = [each.name for each in inputs]
        self._unranked = [each.name for each in inputs if _lacks_rank(each)]
        self._outputs = [each.name for each in graph.output]
        self._make_outputs = base.namedtupledict("Outputs", self._outputs)
        self._source = model.SerializeToString()
        self._options = options
        self._compiled: dict[tuple[Any, ...], plumb.Model] = {}
        #: The inputs that the compiler has asked for, because they name axes.
        self.bound: list[str] = []
        if not self._unranked:
            self._try_compile({})

    def _get_key(self, feeds: Mapping[str, Any]) -> tuple[Any, ...]:
        ranks = [np.ndim(feeds[name]) for name in self._unranked]
        arrays = [np.asarray(feeds[name]) for name in self.bound]
        return (*ranks, *((each.dtype, each.shape, each.tobytes()) for each in arrays))

    def _try_compile(self, feeds: Mapping[str, Any]) -> None:
        """Compiles for `feeds`, or finds one more input that has to be bound."""
        shapes = {name: [None] * np.ndim(feeds[name]) for name in self._unranked}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            path.write_bytes(self._source)
            try:
                self._compiled[self._get_key(feeds)] = plumb.compile(
                    path,
                    input_shapes={
                        n: s for n, s in shapes.items() if n not in self.bound
                    },
                    bind={name: np.asarray(feeds[name]) for name in self.bound},
                    **self._options,
                )
            except plumb.ModelError as error:
                found = _NEEDS_AXES.search(str(error))
                if not found or found[1] not in set(self._inputs) - set(self.bound):
                    raise
                self.bound.append(found[1])

    def _name_inputs(self, inputs: Any) -> dict[str, Any]:
        if isinstance(inputs, np.ndarray):
            inputs = [inputs]
        names = list(inputs) if isinstance(inputs, Mapping) else self._inputs
        if len(inputs) != len(names) or set(names) != set(self._inputs):
            raise plumb.UsageError(f"the model takes the inputs {self._inputs}")
        values = inputs.values() if isinstance(inputs, Mapping) else inputs
        return dict(zip(names, values, strict=True))

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes the inputs in order or by name. The outputs are indexed either way."""
        feeds = self._name_inputs(inputs)
        while self._get_key(feeds) not in self._compiled:
            self._try_compile(feeds)
        model = self._compiled[self._get_key(feeds)]
        results = model.run({each.name: feeds[each.name] for each in model.inputs})
        return self._make_outputs(*(results[name] for name in self._outputs))


def _describe(name: str, value: Any) -> onnx.ValueInfoProto:
    is_sequence = isinstance(value, list)
    array = np.asarray(value[0] if is_sequence else value)
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    if is_sequence:
        return helper.make_tensor_sequence_value_info(
            name, element, [None] * array.ndim
        )
    return helper.make_tensor_value_info(name, element, array.shape)


class Backend(base.Backend):
    """Runs models on arrays in this machine's memory, whatever the `target`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any
    ) -> PreparedModel:
        """Passes on `target`, `threads`, `cpu` and `inference`, and no other."""
        if not cls.supports_device(device):
            raise plumb.UsageError(f"the device must be CPU, but is {device!r}")
        known = kwargs.keys() & {"target", "threads", "cpu", "inference"}
        return PreparedModel(model, **{name: kwargs[name] for name in known})

    @classmethod
    def run_model(
        cls, model: onnx.ModelProto, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """`opset_version` is that of the node's domain; the default is the latest."""
        names = [name for name in node.input if name]
        if not isinstance(inputs, Mapping):
            if len(inputs) != len(names):
                raise plumb.UsageError(f"the node takes the inputs {names}")
            inputs = dict(zip(names, inputs, strict=True))
        graph = helper.make_graph(
            [node],
            "node",
            [_describe(name, value) for name, value in inputs.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        version = kwargs.get("opset_version", onnx.defs.onnx_opset_version())
        opsets = [helper.make_opsetid(node.domain, version)]
        model = helper.make_model(graph, opset_imports=opsets)
        return cls.run_model(model, inputs, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
