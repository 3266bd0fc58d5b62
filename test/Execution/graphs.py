"""ONNX graphs as Python expressions.

    op.Relu(op.Conv(data("2? 3 9? 9?"), weight("8 3 3 3"), pads=[1, 1, 1, 1]))

An extent with `?` is open in a model built with open extents. Lists and numbers
among an op's operands become constants, and None leaves an operand out.
`output=(1, 2)` picks the second of a node's two outputs.
"""

import zlib
from dataclasses import dataclass, field
from functools import partial

import ml_dtypes
import numpy as np
from onnx import helper, numpy_helper

f16, bf16, f32, f64 = np.float16, ml_dtypes.bfloat16, np.float32, np.float64
i8, i16, i32, i64 = np.int8, np.int16, np.int32, np.int64
u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64
FLOATS = [f16, bf16, f32, f64]
INTEGERS = [i8, i16, i32, i64, u8, u16, u32, u64]
OPSET = 22


def onnx_type(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


@dataclass(eq=False, repr=False)
class Leaf:
    array: np.ndarray
    # An input's declared extents when they are open. A constant has none.
    extents: list | None = None

    def __repr__(self):
        if self.extents is None and self.array.size <= 8:
            return str(self.array.tolist())
        kind = "weight" if self.extents is None else "data"
        return f"{kind}({self.extents or list(self.array.shape)}, {self.array.dtype})"


@dataclass(eq=False, repr=False)
class Call:
    kind: str
    operands: list
    attributes: dict = field(default_factory=dict)

    def __repr__(self, depth=6):
        if depth == 0:
            return "..."
        operands = [
            each.__repr__(depth - 1) if isinstance(each, Call) else repr(each)
            for each in self.operands
        ]
        attributes = [f"{name}={value}" for name, value in self.attributes.items()]
        return f"{self.kind}({', '.join(operands + attributes)})"


def _call(kind, *operands, **attributes):
    def to_node(operand):
        if operand is None or isinstance(operand, Leaf | Call):
            return operand
        array = np.asarray(operand)
        is_python_float = type(operand) in (float, list) and array.dtype == f64
        return Leaf(array.astype(f32) if is_python_float else array)

    return Call(kind, [to_node(each) for each in operands], attributes)


class _Ops:
    def __getattr__(self, kind):
        return partial(_call, kind)


op = _Ops()


def each_output(call, count):
    """A copy of `call` for each of its `count` outputs."""
    return [
        Call(call.kind, call.operands, call.attributes | {"output": (index, count)})
        for index in range(count)
    ]


def data(shape, dtype=f32, low=-1, high=None, seed=0):
    """An input with values in [low, high). Equal open extents share a name."""
    words = shape.split()
    sizes = [int(word.rstrip("?")) for word in words]
    random = np.random.default_rng([zlib.crc32(shape.encode()), seed])
    if dtype is bool:
        array = random.random(sizes) < 0.5
    elif dtype in FLOATS:
        array = random.uniform(low, 1 if high is None else high, sizes)
    elif high is None:
        limits = np.iinfo(dtype)
        array = random.integers(limits.min, limits.max, sizes, dtype, endpoint=True)
    else:
        array = random.integers(low, high, sizes)
    extents = [f"n{n}" if "?" in w else n for w, n in zip(words, sizes, strict=True)]
    return Leaf(np.asarray(array).astype(dtype), extents)


def weight(shape, dtype=f32, low=-1, high=None, seed=1):
    return Leaf(data(shape, dtype, low, high, seed).array)


def given(values, dtype=f32):
    """An input with these values, and an open first extent."""
    with np.errstate(over="ignore"):
        array = np.array(values).astype(dtype)
    return Leaf(array, [f"n{len(array)}", *array.shape[1:]])


def build_model(results, is_open=False, convert=lambda array: array):
    """A model that has `results` as its outputs, and the values of its inputs."""
    names, nodes, inputs, constants, feeds = {}, [], [], [], {}

    def visit(node):
        if node is None:
            return ""
        if node in names:
            return names[node]
        operands = [visit(each) for each in getattr(node, "operands", [])]
        name = names[node] = f"t{len(names)}"
        if isinstance(node, Call):
            attributes = {"name": name} | node.attributes
            index, count = attributes.pop("output", (0, 1))
            results = [name if i == index else f"{name}_{i}" for i in range(count)]
            nodes.append(helper.make_node(node.kind, operands, results, **attributes))
        elif node.extents is None:
            constants.append(numpy_helper.from_array(convert(node.array), name))
        else:
            array = feeds[name] = convert(node.array)
            shape = node.extents if is_open else array.shape
            element = onnx_type(array.dtype)
            inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    outputs = []
    for result in results:
        name = visit(result)
        if isinstance(result, Call) or name in outputs:
            nodes.append(helper.make_node("Identity", [name], [f"y{len(outputs)}"]))
            name = f"y{len(outputs)}"
        outputs.append(name)
    outputs = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "cases", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds
