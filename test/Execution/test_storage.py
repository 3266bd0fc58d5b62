"""The ways in which files store a graph and its weights."""

import numpy as np
import onnx
import plumb
import pytest
from onnx import TensorProto, helper, numpy_helper

X = np.float32([[1, -2, 3], [-4, 5, -6]])


def tensor(name, shape, element=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def save(path, nodes, inputs, outputs, weights=(), **more):
    graph = helper.make_graph(nodes, "graph", inputs, outputs, weights, **more)
    graph.ClearField("name")
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)])
    path.write_bytes(model.SerializeToString())
    return path


def external(name, shape, offset):
    weight = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=shape)
    weight.data_location = TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="data")
    weight.external_data.add(key="offset", value=str(offset))
    return weight


def write_sparsely(path, arrays):
    """`arrays` has the contents by offset. The gaps take no room on disk."""
    with path.open("wb") as file:
        for offset, array in arrays.items():
            file.seek(offset)
            file.write(array.tobytes())


def test_an_untidy_graph(tmp_path):
    nodes = [
        helper.make_node("Clip", ["sum", "", "top"], ["y"]),
        helper.make_node("Add", ["x", "w"], ["sum"]),
    ]
    weights = [
        numpy_helper.from_array(np.float32([1, 1, 1]), "w"),
        numpy_helper.from_array(np.float32(3), "top"),
    ]
    stale = [tensor("sum", [7], TensorProto.INT8), tensor("gone", [1])]
    inputs, outputs = [tensor("w", [3]), tensor("x", [-1, 3])], [tensor("y", [9, 9])]
    path = save(tmp_path / "m.onnx", nodes, inputs, outputs, weights, value_info=stale)
    model = plumb.compile(path)
    for x in (X, X[:1], X[:0]):
        np.testing.assert_array_equal(model.run({"x": x})["y"], np.minimum(x + 1, 3))


def test_an_initializer_can_be_made_an_input(tmp_path):
    nodes = [helper.make_node("Add", ["x", "w"], ["y"])]
    weights = [numpy_helper.from_array(np.float32([1, 1, 1]), "w")]
    inputs = [tensor("w", [3]), tensor("x", [2, 3])]
    path = save(tmp_path / "m.onnx", nodes, inputs, [tensor("y", None)], weights)
    results = plumb.compile(path, input_shapes={"w": (3,)}).run({"x": X, "w": X[0]})
    np.testing.assert_array_equal(results["y"], X + X[0])


def test_offsets_beyond_32_bits(tmp_path):
    rng = np.random.default_rng(0)
    offsets = [2**31 - 400, 2**31 + 4096, 2**32 - 400, 2**32 + 4097]
    arrays = {offset: rng.random((3, 100), np.float32) for offset in offsets}
    write_sparsely(tmp_path / "data", arrays)
    weights = [external(f"w{offset}", [3, 100], offset) for offset in offsets]
    nodes = [helper.make_node("MatMul", ["x", w.name], [f"y{w.name}"]) for w in weights]
    outputs = [tensor(node.output[0], None) for node in nodes]
    path = save(tmp_path / "m.onnx", nodes, [tensor("x", [2, 3])], outputs, weights)
    results = plumb.compile(path).run({"x": X}).values()
    for result, array in zip(results, arrays.values(), strict=True):
        np.testing.assert_allclose(result, X @ array, atol=1e-5)


def test_constants_and_branches_may_be_external(tmp_path):
    w = np.arange(300, dtype=np.float32)
    constant = helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(w))
    branch = helper.make_graph([constant], "branch", [], [tensor("w", None)])
    truth = numpy_helper.from_array(np.array(True), "truth")
    node = helper.make_node(
        "If", ["truth"], ["y"], then_branch=branch, else_branch=branch
    )
    path = save(tmp_path / "m.onnx", [node], [], [tensor("y", None)], [truth])
    options = {"size_threshold": 0, "convert_attribute": True}
    onnx.save(onnx.load(path), path, save_as_external_data=True, **options)
    assert path.stat().st_size < w.nbytes
    np.testing.assert_array_equal(plumb.compile(path).run({})["y"], w)


def count_private_bytes():
    with open("/proc/self/status") as status:
        return next(int(x.split()[1]) << 10 for x in status if x.startswith("RssAnon"))


def test_a_tensor_of_over_2_gb(tmp_path, pytestconfig):
    if not pytestconfig.getoption("thorough"):
        pytest.skip("it writes 7 GB to disk; give --thorough")
    rows, width = 2**17 + 64, 4096
    last = np.random.default_rng(0).random(width, np.float32)
    write_sparsely(tmp_path / "data", {(rows - 1) * last.nbytes: last})
    nodes = [
        helper.make_node("Gather", ["w", "row"], ["x"]),
        helper.make_node("Gemm", ["x", "w"], ["y"], transB=1),
    ]
    inputs, outputs = [tensor("row", [1], TensorProto.INT64)], [tensor("y", None)]
    weights = [external("w", [rows, width], 0)]
    before = count_private_bytes()
    model = plumb.compile(save(tmp_path / "m.onnx", nodes, inputs, outputs, weights))
    (y,) = model.run({"row": np.array([rows - 1])})["y"]
    assert count_private_bytes() - before < 2**28
    assert not y[:-1].any()
    np.testing.assert_allclose(y[-1], last @ last, rtol=1e-4)
