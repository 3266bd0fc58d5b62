#!/usr/bin/env python3
"""Measures how the time and memory of `plumb` grow with the length of a graph.

It fails if ten times the nodes cost more than twelve times as much. Time is CPU
time, which still varies on a shared machine.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

PLUMB = Path(__file__).resolve().parents[1] / "build/bin/plumb"
MAX_GROWTH = 1.2

# One link of each chain, from x to y, as `result = Op operands... attributes...`.
# The first extent of x is open. The constants are those of the prologues below.
LINKS = {
    "onnx": {
        "elementwise": ["a = Add x half", "y = Tanh a"],
        "movement": ["a = Transpose x perm=[0,2,3,1]", "b = Concat a a axis=3",
                     "y = Slice b one five three"],
        "shapes": ["a = Shape x", "b = Add a one", "c = Sub b one", "d = Reshape x c",
                   "y = Tanh d"],
        "convolutions": ["a = Conv x w", "y = Relu a"],
        "diamonds": ["a = Tanh x", "b = Sigmoid x", "y = Add a b"],
        "residuals": ["a = Conv x w", "b = Relu a", "y = Add x b"],
    },
    "tensorflow": {
        "elementwise": ["a = AddV2 x half", "y = Tanh a"],
        "movement": ["a = Transpose x perm", "b = ConcatV2 a a three",
                     "y = Slice b starts sizes"],
        "shapes": ["a = Shape x", "b = AddV2 a three", "c = Sub b three",
                   "d = Reshape x c", "y = Tanh d"],
        "convolutions": ["a = Conv2D x w", "y = Relu a"],
        "diamonds": ["a = Tanh x", "b = Sigmoid x", "y = AddV2 a b"],
        "residuals": ["a = Conv2D x w", "b = Relu a", "y = AddV2 x b"],
    },
}  # fmt: skip
WEIGHTS = [index / 64 for index in range(16)]


class Node(NamedTuple):
    name: str
    op: str
    operands: list[str]
    attributes: list[str]


def unroll(link: list[str], size: int) -> Iterator[Node]:
    """About `size` nodes, the first of which takes `y0`."""
    for number in range(1, size // len(link) + 1):
        names = {"x": f"y{number - 1}"}
        for line in link:
            result, _, op, *rest = line.split()
            names[result] = f"{result}{number}"
            operands = [names.get(word, word) for word in rest if "=" not in word]
            yield Node(names[result], op, operands, [w for w in rest if "=" in w])


def write_onnx(nodes: list[Node], folder: Path) -> Path:
    lines = [
        '<ir_version: 10, opset_import: ["" : 21]>',
        f"main (float[batch, 4, 4, 4] y0) => ({nodes[-1].name}) <",
        "float[3] triple = {1, 2, 3},",
        "float half = {0.5}, int64[1] one = {1}, int64[1] three = {3},",
        f"int64[1] five = {{5}}, float[4, 4, 1, 1] w = {{{str(WEIGHTS)[1:-1]}}}> {{",
    ]
    for name, op, operands, attributes in nodes:
        op += f"<{', '.join(attributes)}>" if attributes else ""
        lines.append(f"{name} = {op}({', '.join(operands)})")
    path = folder / "chain.onnxtxt"
    path.write_text("\n".join([*lines, "}"]))
    return path


def write_tensorflow(nodes: list[Node], folder: Path) -> Path:
    def node(name: str, op: str, operands: list[str], **attributes: str) -> str:
        fields = [f'name: "{name}" op: "{op}" input: {operands}']
        for key, value in attributes.items():
            fields.append(f'attr {{ key: "{key}" value {{ {value} }} }}')
        return f"node {{ {' '.join(fields)} }}"

    def dims(shape: list[int]) -> str:
        return " ".join(f"dim {{ size: {extent} }}" for extent in shape)

    def constant(name: str, shape: list[int], data: str) -> str:
        kind = "DT_INT32" if data.startswith("int") else "DT_FLOAT"
        tensor = f"dtype: {kind} tensor_shape {{ {dims(shape)} }} {data}"
        return node(name, "Const", [], value=f"tensor {{ {tensor} }}")

    shape = f"shape {{ {dims([-1, 4, 4, 4])} }}"
    lines = [
        node("y0", "Placeholder", [], dtype="type: DT_FLOAT", shape=shape),
        constant("triple", [3], "float_val: [1, 2, 3]"),
        constant("half", [], "float_val: 0.5"),
        constant("three", [], "int_val: 3"),
        constant("perm", [4], "int_val: [0, 2, 3, 1]"),
        constant("starts", [4], "int_val: [0, 0, 0, 1]"),
        constant("sizes", [4], "int_val: [-1, 4, 4, 4]"),
        constant("w", [1, 1, 4, 4], f"float_val: {WEIGHTS}"),
    ]
    window = {"strides": "list { i: [1, 1, 1, 1] }", "padding": 's: "VALID"'}
    for name, op, operands, _ in nodes:
        lines.append(node(name, op, operands, **(window if op == "Conv2D" else {})))
    path = folder / "chain.pbtxt"
    path.write_text("\n".join(lines))
    return path


def write_chain(
    source: str, kind: str, size: int, folder: Path, *, broken: bool
) -> list[str]:
    """The arguments that give `plumb` this chain."""
    nodes = list(unroll(LINKS[source][kind], size))
    if broken:
        nodes.append(Node("clash", "Add", [nodes[-1].name, "triple"], []))
    write = write_onnx if source == "onnx" else write_tensorflow
    return [str(write(nodes, folder)), f"--outputs={nodes[-1].name}"]


def measure(arguments: list[str], *, broken: bool) -> tuple[float, float]:
    """CPU seconds, and peak memory in MiB."""
    with subprocess.Popen(
        [PLUMB, *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL if broken else None,
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) != int(broken):
        sys.exit(f"plumb {' '.join(arguments)} ended with status {code}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000])
    parser.add_argument("--formats", nargs="+", choices=LINKS, default=list(LINKS))
    kinds = list(LINKS["onnx"])
    parser.add_argument("--chains", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--command", choices=["check", "compile"], default="check")
    parser.add_argument(
        "--broken", action="store_true", help="end each chain with a shape error"
    )
    options = parser.parse_args()
    command = [options.command] + ["-o", os.devnull] * (options.command == "compile")

    is_linear = True
    print("| format | chain |", *(f"{size:,} nodes |" for size in options.sizes))
    print("|---" * (len(options.sizes) + 2) + "|")
    for source, kind in itertools.product(options.formats, options.chains):
        costs = {}
        for size in sorted(options.sizes):
            with tempfile.TemporaryDirectory() as folder:
                chain = write_chain(
                    source, kind, size, Path(folder), broken=options.broken
                )
                costs[size] = measure(command + chain, broken=options.broken)
        cells = (f"{time:.2f} s, {memory:.0f} MiB |" for time, memory in costs.values())
        print(f"| {source} | {kind} |", *cells, flush=True)
        for small, large in itertools.pairwise(costs):
            for before, after in zip(costs[small], costs[large], strict=True):
                is_linear &= after / before <= MAX_GROWTH * large / small
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main())
