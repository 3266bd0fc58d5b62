"""Each kind of remedy is offered, and following it makes the check pass."""

import numpy as np
import plumb
import pytest
from remedies import apply_flags
from small_networks import Node, spell_node

pytestmark = pytest.mark.filterwarnings("ignore::plumb.ModelWarning")


def diagnose(path, **options):
    with pytest.raises(plumb.ModelError) as raised:
        plumb.check(path, **options)
    (finding,) = raised.value.findings
    for remedy in finding.remedies:
        if remedy.flags:
            plumb.check(path, **apply_flags(options, remedy.flags))
    return finding


def hourglass(levels):
    """Each level halves the image, doubles it again, and adds it to what it was."""
    lines = ["d0 = Relu(x)"]
    for i in range(levels):
        lines.append(f"d{i + 1} = MaxPool<kernel_shape=[2,2], strides=[2,2]>(d{i})")
    lines.append(f"u{levels} = Relu(d{levels})")
    for i in reversed(range(levels)):
        lines.append(
            f"r{i} = Resize(u{i + 1}, , twice) u{i} = Concat<axis=1>(r{i}, d{i})"
        )
    body = " ".join(lines)
    return f"(float[1,3,h,w] x) => (u0) <float[4] twice = {{1,1,2,2}}> {{ {body} }}"


POOLS = """(float[n,3,h,w] x, float[12,2] k) => (y) {
  p = MaxPool<kernel_shape=[8,8], strides=[8,8]>(x)
  f = Flatten(p)
  y = MatMul(f, k)
}"""
CONV = """(float[n,c,h,w] x) => (y) <float[1,3,1,1] k = {1,2,3}> { y = Conv(x, k) }"""
PATCHES = """(float[n,3,h,w] x, float[1,3,32,32] k) => (y) { y = Conv(x, k) }"""
LOOP = """(float[m,n] x, float[2,2] w) => (y) <int64 count = {5}> {
  y = Loop(count, , w) <body = g (i, c, s) => (c, t) {
    product = MatMul(x, s)
    total = ReduceSum(product)
    t = Add(s, total)
  }>
}"""
CARRIED = """(float[m,n] x) => (y) <int64 count = {5}, float[2,2] w = {1,2,3,4}> {
  y = Loop(count, , x) <body = g (i, c, s) => (c, t) { t = MatMul(s, w) }>
}"""
POSITIONS = """(float[n] x, float[512,4] table) => (y)
  <int64 zero = {0}, int64 one = {1}> {
  count = Size(x)
  positions = Range(zero, count, one)
  y = Gather(table, positions)
}"""
WINDOW = "(float[1,1,n] x) => (y) { y = MaxPool<kernel_shape=[7]>(x) }"
TABLE = """(float[n] x) => (y) <int64[1] zero = {0}, int64[1] most = {5000}> {
  all = ConstantOfShape(most)
  n = Shape(x)
  some = Slice(all, zero, n)
  a = Unsqueeze(some, zero)
  b = Unsqueeze(x, zero)
  y = Concat<axis=0>(a, b)
}"""


@pytest.mark.parametrize(
    ("graph", "given", "flag", "words"),
    [
        (hourglass(5), "1x3x200x200", "1x3x192x192", "must be a multiple of 32"),
        (hourglass(3), "1x3x100x64", "1x3x104x64", "must be a multiple of 8"),
        (hourglass(3), "1x3x99x61", "1x3x96x64", "nearest sizes"),
        (POOLS, "1x3x9x9", "1x3x16x16", "must be from 16 to 23"),
        (WINDOW, "1x1x5", "1x1x7", "must be at least 7"),
        (TABLE, "6000", "5000", "must be at most 5000"),
        (CONV, "1x9x8x3", "1x3x9x8", "channels first"),
        (CONV, "3x9x8", "1x3x9x8", "too few axes"),
        (CONV, "1x1x3x9x8", "1x3x9x8", "too many axes"),
        (LOOP, "5x3", "5x2", "no other does"),
        (CARRIED, "3x3", "3x2", "axis 1 of 'x' should be 2"),
        (POSITIONS, "600", "512", "must be at most 512"),
        (CONV, "9x8x3:u8", "1x3x9x8:float32", "should be float32"),
        (PATCHES, "28x28x3", "1x3x32x32", "channels first"),
        (PATCHES, "1x28x28x3", "1x3x32x32", "also, the nearest size"),
    ],
    ids=lambda value: value[:16],
)
def test_input_shapes(write_onnx, graph, given, flag, words):
    (remedy,) = diagnose(write_onnx(graph), input_shapes={"x": given}).remedies
    assert remedy.flags == [f"--input-shape=x={flag}"]
    assert words in remedy.message


def test_inputs_of_one_shape_are_transposed_together(write_onnx):
    graph = """(float[n,c,h,w] a, float[n,c,h,w] b, float[1,6,1,1] k) => (y) {
      both = Concat<axis=1>(a, b)
      y = Conv(both, k)
    }"""
    given = {"a": "1x8x9x3", "b": "1x8x9x3"}
    (remedy,) = diagnose(write_onnx(graph), input_shapes=given).remedies
    assert remedy.flags == ["--input-shape=a=1x3x8x9", "--input-shape=b=1x3x8x9"]


def test_a_layout_keeps_what_the_model_declares(write_onnx):
    path = write_onnx("(float[1,c,4,4] x) => (y) { y = DepthToSpace<blocksize=2>(x) }")
    (remedy,) = diagnose(path, input_shapes={"x": "1x7x4x4"}).remedies
    assert remedy.flags == ["--input-shape=x=1x8x4x4"]


def test_a_declared_size_is_not_blamed_alone(write_onnx):
    finding = diagnose(write_onnx(POOLS.replace("n,3,h,w", "1,3,25,25")))
    assert "if the nodes and weights are right" in finding.remedies[0].message
    assert "'p' (MaxPool) has a window of 8x8" in finding.notes[-1].message


def test_batch_in_a_reshape(write_onnx):
    graph = "(float[n,2,3] x) => (y) <int64[2] to = {%d, 6}> { y = Reshape(x, to) }"
    finding = diagnose(write_onnx(graph % 1), input_shapes={"x": "4x2x3"})
    assert "weight 'to' is [1, 6]" in finding.notes[-1].message
    assert finding.remedies[1].edits == [{"node": "y", "shape": [-1, 6]}]
    plumb.check(write_onnx(graph % -1), input_shapes={"x": "4x2x3"})


def test_slice_against_its_step(write_onnx):
    graph = """(float[2,5] x) => (y)
      <int64[1] start = {%d}, int64[1] end = {%d}, int64[1] axis = {1},
       int64[1] step = {-1}> {
      flip = Slice(x, start, end, axis, step)
      y = Concat<axis=0>(x, flip)
    }"""
    ((edit,),) = (r.edits for r in diagnose(write_onnx(graph % (0, 99))).remedies)
    with pytest.warns(plumb.ModelWarning) as caught:
        plumb.check(write_onnx(graph % (0, 99)), outputs=["flip"])
    assert caught[0].message.findings[0].remedies[0].edits == [edit]
    x = np.arange(10, dtype="f4").reshape(2, 5)
    model = plumb.compile(write_onnx(graph % (edit["start"], edit["end"])))
    np.testing.assert_array_equal(model.run({"x": x})["y"], np.vstack([x, x[:, ::-1]]))


def test_inputs_to_bind(write_onnx):
    graph = """(float[6] x, int64[1] a, int64[2] b) => (y) {
      u = Unsqueeze(x, a)
      y = Unsqueeze(u, b)
    }"""
    finding = diagnose(write_onnx(graph))
    assert finding.code == "not-constant"
    assert finding.remedies[0].flags == ["--bind=a=1", "--bind=b=[0,1]"]


def test_the_one_tensor_of_another_type(write_onnx):
    graph = """(float[2] x) => (y)
      <float[2] a = {1, 2}, %s[2] b = {1, 2}, float[2] c = {1, 2}> {
      p = Add(x, a)
      q = Mul(p, b)
      y = Add(q, c)
    }"""
    (remedy,) = diagnose(write_onnx(graph % "double")).remedies
    assert remedy.edits == [{"node": "b", "type": "float32"}]
    plumb.check(write_onnx(graph % "float"))


def test_no_remedy_for_one_of_two_faults(write_onnx):
    graph = """(float[3] x, double[2] z) => (a, b) <float[2] w = {1, 2}> {
      a = Add(x, w)
      consequence = Add(a, w)
      b = Add(z, w)
    }"""
    with pytest.raises(plumb.ModelError) as raised:
        plumb.check(write_onnx(graph), outputs=["consequence", "b"])
    found = [(each.code, each.node, each.remedies) for each in raised.value.findings]
    assert found == [("shape-mismatch", "a", []), ("type-mismatch", "b", [])]


FAULTS = "a = MatMul(s, w) after = Relu(a) b = Mul(after, d) t = Add(b, b)"


@pytest.mark.parametrize(
    "body",
    [
        f"s = Relu(x) {FAULTS} y = Relu(t) }}",
        f"y = Loop(n, , x) <body = g (i, c, s) => (c, t) {{ {FAULTS} }}> }}",
        f"""y = local.F(x, w, d) }} <domain: "local", opset_import: ["" : 21]>
        F (s, w, d) => (t) {{ {FAULTS} }}""",
    ],
    ids=["graph", "loop", "function"],
)
def test_faults_in_a_row(write_onnx, body):
    head = "(float[3,3] x, float[2,3] w, double[3] d) => (y) <int64 n = {5}> {"
    with pytest.raises(plumb.ModelError) as raised:
        plumb.check(write_onnx(head + body))
    found = [(each.code, each.op) for each in raised.value.findings]
    assert found == [("shape-mismatch", "MatMul"), ("type-mismatch", "Mul")]


def placeholder(name, dtype, *shape):
    return Node(name, "Placeholder", [], {"dtype": np.dtype(dtype), "shape": shape})


def const(name, value):
    return Node(name, "Const", [], {"value": value})


TF_CONV = [
    placeholder("x", "float32", -1, -1, -1, -1),
    const("k", np.ones((1, 1, 3, 2), "f4")),
    Node("y", "Conv2D", ["x", "k"], {"strides": [1] * 4, "padding": "VALID"}),
]
TF_LOOKUP = [
    placeholder("x", "float32", 4),
    const("table", np.ones((5, 2), "f4")),
    Node("y", "Gather", ["table", "x"]),
]
TF_SUM = [
    placeholder("x", "float32", 4, 2),
    placeholder("axis", "int32"),
    Node("y", "Cumsum", ["x", "axis"]),
]
TF_SWITCH = [
    Node("training", "Placeholder", [], {"dtype": np.dtype(bool)}),
    Node("y", "LogicalNot", ["training"]),
]


@pytest.mark.parametrize(
    ("nodes", "shapes", "flag"),
    [
        (TF_CONV, {"x:0": "1x3x8x8"}, "--input-shape=x=1x8x8x3"),
        (TF_CONV, {"x": "8x8x3"}, "--input-shape=x=1x8x8x3"),
        (TF_LOOKUP, {}, "--input-shape=x=4:int64"),
        (TF_SWITCH, {}, "--bind=training=false"),
        (TF_SUM, {}, "--bind=axis=1"),
    ],
)
def test_tensorflow(tmp_path, nodes, shapes, flag):
    path = tmp_path / "model.pbtxt"
    path.write_text("".join(map(spell_node, nodes)))
    with pytest.raises(plumb.ModelError) as raised:
        plumb.check(path, input_shapes=shapes)
    assert raised.value.findings[0].remedies[0].flags == [flag]
    plumb.check(path, **apply_flags({}, [flag]))
