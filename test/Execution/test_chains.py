"""Kernels that run together in bands, since the tensors between them are large."""

import subprocess

import onnx
import pytest
from conftest import TOOLS
from graphs import build_model, data, op, weight

pytestmark = pytest.mark.host_only


def conv(x, shape, **attributes):
    return op.Relu(op.Conv(x, weight(shape), **attributes))


def bottleneck(shape, stride):
    wide = conv(data(shape), "72 8 1 1")
    window = {"pads": [1, 1, 1, 1], "strides": [stride, stride]}
    return conv(conv(wide, "72 1 3 3", group=72, **window), "8 72 1 1")


def attention():
    scores = op.MatMul(data("3 700 16"), data("3 16 210"))
    return op.MatMul(op.Softmax(op.Add(scores, data("210"))), data("3 210 16"))


def perceptron():
    normal = op.LayerNormalization(data("1999 24"), weight("24"))
    return op.MatMul(op.Relu(op.MatMul(normal, weight("24 200"))), weight("200 24"))


def into_concatenation():
    pooled = op.MaxPool(
        conv(data("1 3 150 131"), "24 3 3 3"), kernel_shape=[3, 3], strides=[2, 2]
    )
    return op.Concat(data("1 5 73 64"), pooled, axis=1)


GRAPHS = {
    "bottleneck": lambda: bottleneck("1 8 77 75", 1),
    "strided batch": lambda: bottleneck("3 8 91 45", 2),
    "winograd": lambda: conv(data("2 32 130 30"), "32 32 3 3", pads=[1, 1, 1, 1]),
    "attention": attention,
    "perceptron": perceptron,
    "concatenation": into_concatenation,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_results(check, name):
    check(GRAPHS[name]())


@pytest.mark.parametrize("name", GRAPHS)
def test_each_is_a_chain(tmp_path, name):
    onnx.save(build_model([GRAPHS[name]()])[0], tmp_path / "model.onnx")
    command = ["compile", tmp_path / "model.onnx", "--cpu=x86-64-v3", "--emit=llvm"]
    assert "@chain_0" in subprocess.check_output([TOOLS / "plumb", *command], text=True)
