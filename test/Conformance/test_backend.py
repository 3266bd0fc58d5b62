"""The backend interface, and through it the ops that ONNX's suite passes over."""

import numpy as np
import onnx.parser
import onnxruntime
import plumb
import pytest
from onnx import helper, numpy_helper
from plumb import onnx_backend

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.uniform(-1, 1, shape).astype(np.float32)


def parse(graph, opset=22):
    opsets = f'["" : {opset}, "ai.onnx.ml" : {5 if "Tree" in graph else 1}]'
    return onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: {opsets}> g {graph}"
    )


def test_only_axes_are_bound():
    prepared = onnx_backend.prepare(
        parse(
            """(float[2, 3] x, int64[1] axes, int64[1] shape) => (float y, float z) {
              y = ReduceSum<keepdims = 0>(x, axes)
              z = Reshape(x, shape)
            }"""
        )
    )
    x = floats(2, 3)
    for axis in (0, 1, 0):
        outputs = prepared.run([x, np.int64([axis]), np.int64([-1])])
        np.testing.assert_allclose(outputs["y"], x.sum(axis), atol=1e-6)
        np.testing.assert_array_equal(outputs[1], x.ravel())
    assert prepared.bound == ["axes"]


def test_an_input_without_a_rank():
    model = parse("(float x) => (float y) { y = Neg(x) }")
    model.graph.input[0].type.tensor_type.ClearField("shape")
    prepared = onnx_backend.prepare(model)
    for x in (floats(3), floats(2, 4)):
        np.testing.assert_array_equal(prepared.run({"x": x}).y, -x)


def test_one_node():
    node, x = helper.make_node("Clip", ["x", "", "high"], ["y"]), floats(5)
    (y,) = onnx_backend.run_node(node, [x, np.float32(0)])
    np.testing.assert_array_equal(y, np.minimum(x, 0))


def test_wrong_calls():
    model = parse("(float[2] x) => (float y) { y = Neg(x) }")
    assert onnx_backend.supports_device("CPU")
    with pytest.raises(plumb.UsageError, match="must be CPU"):
        onnx_backend.prepare(model, "CUDA")
    with pytest.raises(plumb.UsageError, match="takes the inputs"):
        onnx_backend.run_model(model, [])


GRAMS = """TfIdfVectorizer<mode = "{}", min_gram_length = 1, max_gram_length = 3,
  max_skip_count = 2, ngram_counts = [0, 2, 6], ngram_indexes = [4, 1, 2, 0, 3],
  pool_int64s = [0, 2, 1, 1, 0, 2, 2, 0, 1], weights = [0.5, 1.0, 2.0, 3.0, 4.0]>"""
TOKENS = RANDOM.integers(0, 3, (3, 11))
CELL = [floats(3, 1, 4), floats(1, 6, 4), floats(1, 6, 2)]
LINEAR = "targets = 2, intercepts = [1.0, 2.0], coefficients = [1.0, 2.0, 3.0, 4.0]"
TABLE = np.float32([[1, 0], [0, -2]])


@pytest.mark.parametrize(
    "opset, op, inputs",
    [
        (9, "TopK<k = 2, axis = 0>", [floats(5, 3)]),
        (9, "Scatter", [floats(3, 2), np.int64([[2, 0]]), floats(1, 2)]),
        (9, "Upsample", [floats(1, 1, 3, 4), np.float32([1, 1, 2, 1.5])]),
        (10, "Resize", [floats(1, 1, 7, 4), np.float32([1, 1, 0.6, 1.5])]),
        (10, "RoiAlign", [floats(1, 2, 5, 5), floats(1, 4) + 1, np.int64([0])]),
        (7, "GRU<hidden_size = 2>", CELL),
        (16, 'GridSample<mode = "bicubic">', [floats(1, 1, 4, 4), floats(1, 2, 2, 2)]),
        (17, "DFT", [floats(2, 6, 3, 2)]),
        (9, GRAMS.format("TFIDF"), [TOKENS]),
        (9, GRAMS.format("IDF"), [TOKENS[0, :2]]),
        (22, "ai.onnx.ml.Imputer<imputed_value_floats = [3.0, 4.0]>", [TABLE]),
        (22, 'ai.onnx.ml.Normalizer<norm = "MAX">', [floats(3, 4)]),
        (22, 'ai.onnx.ml.Normalizer<norm = "L2">', [TOKENS]),
        (22, "ai.onnx.ml.Scaler<offset = [1.0, 2.0], scale = [3.0, 4.0]>", [TABLE]),
        (22, f"ai.onnx.ml.LinearRegressor<{LINEAR}>", [TABLE]),
    ],
    ids=lambda value: value.partition("<")[0] if isinstance(value, str) else "",
)
def test_agrees_with_onnxruntime(opset, op, inputs):
    feeds = {f"x{index}": x for index, x in enumerate(inputs)}
    outputs = "y, z" if op.startswith("TopK") else "y"
    model = parse(f"() => () {{ {outputs} = {op}({', '.join(feeds)}) }}", opset)
    model.graph.output.append(helper.make_empty_tensor_value_info("y"))
    for name, x in feeds.items():
        element = helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(helper.make_tensor_value_info(name, element, x.shape))
    (wanted,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feeds)
    (actual,) = onnx_backend.run_model(model, feeds)
    np.testing.assert_allclose(actual, wanted, atol=1e-5, strict=True)


def test_a_tree_with_a_cycle():
    model = parse(
        """(float[1, 1] x) => (float y) {
          y = ai.onnx.ml.TreeEnsemble<n_targets = 1, tree_roots = [0],
            nodes_modes = uint8[1] {0}, nodes_splits = float[1] {0},
            nodes_featureids = [0], nodes_trueleafs = [1], nodes_truenodeids = [0],
            nodes_falseleafs = [0], nodes_falsenodeids = [0],
            leaf_targetids = [0], leaf_weights = float[1] {7}>(x)
        }"""
    )
    prepared = onnx_backend.prepare(model)
    assert prepared.run(np.float32([[-1]])).y == 7
    with pytest.raises(plumb.ModelError, match="a tree has a cycle"):
        prepared.run(np.float32([[1]]))


@pytest.mark.parametrize("indices", [[1, 39, 199], [[0, 1], [1, 19], [9, 19]]])
def test_sparse_tensors(indices):
    values = numpy_helper.from_array(np.float32([1, 2, 3]), "w")
    places = numpy_helper.from_array(np.int64(indices))
    sparse = helper.make_sparse_tensor(values, places, [10, 20])
    model = parse("() => (float y) { y = Add(w, c) }")
    model.graph.sparse_initializer.append(sparse)
    model.graph.node.append(
        helper.make_node("Constant", [], ["c"], sparse_value=sparse)
    )
    wanted = np.zeros((10, 20), np.float32)
    wanted.flat[[1, 39, 199]] = [2, 4, 6]
    np.testing.assert_array_equal(onnx_backend.run_model(model, []).y, wanted)

    model.graph.sparse_initializer[0].dims[0] = 9
    with pytest.raises(plumb.ModelError, match="index lies outside"):
        onnx_backend.prepare(model)
