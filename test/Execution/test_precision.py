"""`--precision` rounds the operands of products, and nothing else."""

import dataclasses

import onnx
import plumb
import pytest
from conftest import TARGETS
from graphs import bf16, build_model, data, f16, f32, op, weight
from judges import by_onnxruntime


@pytest.mark.parametrize(
    "target", [TARGETS[0], *(t for t in TARGETS if t.is_gpu)], ids=lambda t: t.name
)
@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("name, dtype", [("bf16", bf16), ("f16", f16)])
def test_operands_are_rounded(tmp_path, name, dtype, is_open, target):
    def exact(leaf):
        leaf.array = leaf.array.astype(dtype).astype(f32)
        return leaf

    image, matrix = exact(data("1 9 7? 8?")), exact(data("2 40? 33"))
    graphs = [
        op.Conv(image, weight("20 9 3 3"), pads=[1, 1, 1, 1]),
        op.Conv(exact(data("1 16 7? 8?")), weight("5 16 3 3"), pads=[1, 1, 1, 1]),
        op.Add(op.MatMul(matrix, weight("33 70")), data("70")),
        op.MatMul(matrix, exact(data("2 33 18?"))),
    ]
    model, feeds = build_model(graphs, is_open)
    onnx.save(model, tmp_path / "model.onnx")
    target = dataclasses.replace(target, flags=(*target.flags, f"--precision={name}"))
    artifact = target.compile(tmp_path / "model.onnx")
    if not target.runs:
        return
    results = plumb.load(artifact).run(feeds)

    for product in (graphs[0], graphs[1], graphs[2].operands[0]):
        exact(product.operands[1])
    for graph, result in zip(graphs, results.values(), strict=True):
        assert by_onnxruntime(graph).find_fault(result) is None
