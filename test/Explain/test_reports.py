"""What `check` and `inspect` say, as text, JSON, pictures and Python objects."""

import json
import pickle
import re
import shlex
from xml.etree import ElementTree

import numpy as np
import onnx
import plumb
import pytest

CLASH = """(float[1,1,n] x) => (y) <float[4] w = {1,2,3,4}> {
  pooled = MaxPool<kernel_shape=[2], strides=[2]>(x)
  positive = Relu(pooled)
  y = Add(positive, w)
}"""


def get_texts(path):
    tree = ElementTree.parse(path)
    tags = {element.tag.split("}")[1] for element in tree.iter()}
    assert tags <= {"svg", "style", "marker", "path", "rect", "g", "title", "text"}
    return [element.text for element in tree.iterfind(".//{*}text")]


def test_json_and_python_agree(write_onnx, command):
    path = write_onnx(CLASH)
    done = command("check", path, "--input-shape=x=1x1x6", "--format=json", status=1)
    assert done.stderr == ""
    (error,) = json.loads(done.stdout)["errors"]
    assert (error["code"], error["node"], error["op"]) == ("shape-mismatch", "y", "Add")
    steps = [(s["node"], s["value"], s["changes"]) for s in error["notes"][0]["trace"]]
    assert steps == [
        ("x", "6", True),
        ("pooled", "3", True),
        ("positive", "3", False),
        ("y", "3", False),
    ]

    with pytest.raises(plumb.ModelError) as raised:
        plumb.check(path, input_shapes={"x": (1, 1, 6)})
    for caught in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert caught.code == error["code"]
        (finding,) = caught.findings
        assert [s._asdict() for s in finding.notes[0].trace] == error["notes"][0][
            "trace"
        ]
        assert [r._asdict() for r in finding.remedies] == error["remedies"]


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["absent.onnx"], 1, "bad-file"),
        (["absent.mlir"], 1, "bad-file"),
        (["model.onnxtxt", "--outputs=posative"], 1, "unknown-name"),
        (["model.onnxtxt", "--input-shape=x=1.5"], 2, "bad-flag"),
    ],
)
def test_any_failure_is_json(write_onnx, command, arguments, status, code):
    write_onnx(CLASH)
    done = command("check", *arguments, "--format=json", status=status)
    assert [error["code"] for error in json.loads(done.stdout)["errors"]] == [code]


@pytest.mark.parametrize(
    "name",
    [
        b"<a>&amp;\"\\N$(x)'",
        b"\x1b[2J\nerror: \xc2\x9b",
        b"\xff\xfe",
        "é名".encode() * 30,
    ],
)
def test_names_stay_text(write_onnx, command, tmp_path, name):
    # Protobuf's own classes refuse some of these.
    stand_in = "q" * len(name)
    model = onnx.parser.parse_model(write_onnx(CLASH).read_text())
    model.graph.input[0].name = model.graph.node[0].input[0] = stand_in
    model.graph.input[0].type.tensor_type.shape.dim[2].dim_param = stand_in
    model.graph.node[2].name = model.graph.node[1].output[0] = "p" + stand_in
    model.graph.node[2].input[0] = "p" + stand_in
    contents = model.SerializeToString().replace(stand_in.encode(), name)
    (tmp_path / "m.onnx").write_bytes(contents)
    broken = ["m.onnx", b"--input-shape=" + name + b"=1x1x6"]

    command("compile", "m.onnx", b"--outputs=p" + name + b",y", "-o", "m.plumb")
    shown = [
        command("check", *broken, "--graph=g.svg", status=1),
        command("check", *broken, "--graph=g.dot", status=1),
        command("check", "m.onnx"),
        command("inspect", *broken),
        command("inspect", "m.plumb"),
        command("run", "m.plumb", status=1),
    ]
    for done in shown:
        assert (done.stdout + done.stderr).replace("\n", "").isprintable()
        assert done.stderr.count("\nerror:") == 0
    assert "float32 1x1x3" in get_texts(tmp_path / "g.svg")
    bare = re.sub(
        r'"(\\[\\"nl]|&amp;|[^"\\&\n])*"', "", (tmp_path / "g.dot").read_text()
    )
    assert re.fullmatch(r"[\w\s{}\[\]=,>-]*", bare, re.ASCII)

    done = command("check", *broken, "--format=json", status=1)
    (error,) = json.loads(done.stdout)["errors"]
    text = name.decode(errors="ignore") or "\\FF\\FE"
    assert error["node"] == "p" + text
    if text.isprintable() and "\\FF" not in text:
        pasted = shlex.split(shown[0].stderr.rsplit(": ", 1)[1])
        assert pasted == error["remedies"][0]["flags"]


def test_the_picture_of_a_large_graph_is_small(write_onnx, command, tmp_path):
    ops = ["MaxPool<kernel_shape=[2]>" if i % 50 == 0 else "Relu" for i in range(5000)]
    chain = " ".join(f"t{i + 1} = {op}(t{i})" for i, op in enumerate(ops))
    path = write_onnx(f"(float[1,1,200] t0) => (y) {{ {chain} y = Add(t5000, t0) }}")
    command("check", path, "--graph=g.svg", status=1)
    texts = get_texts(tmp_path / "g.svg")
    assert {"t0", "y", "float32 1x1x200", "float32 1x1x100"} <= set(texts)
    boxes = len(ElementTree.parse(tmp_path / "g.svg").findall(".//{*}g"))
    passed = sum(int(text.split()[1]) for text in texts if text.startswith("through"))
    assert boxes < 20
    assert boxes + passed == 5002


@pytest.mark.parametrize(
    ("inputs", "body", "expected"),
    [
        ("float[1,1,n] a", "y = MaxPool<kernel_shape=[5]>(a)", "n must be at least 5"),
        (
            "float[1,1,n,4] a",
            "y = SpaceToDepth<blocksize=4>(a)",
            "n must be a multiple of 4",
        ),
        ("float[n] a, float[3000] b", "y = Add(a, b)", "n must be 1 or 3000"),
        ("float[2,n] a, float[70000,2] b", "y = MatMul(a, b)", "n must equal 70000"),
        ("float[2,m] a, float[n,2] b", "y = MatMul(a, b)", "m must equal n"),
        (
            "float[m] a, float[n] b",
            "y = Add(a, b)",
            "m must equal n, unless either is 1",
        ),
        (
            "float[m,n] a, float[12] b",
            "f = Flatten<axis=0>(a) y = MatMul(f, b)",
            "m * n must equal 12",
        ),
    ],
)
def test_requirements(write_onnx, inputs, body, expected):
    (found,) = plumb.check(write_onnx(f"({inputs}) => (y) {{ {body} }}")).requirements
    assert re.fullmatch(rf"'y' \(\w+\): {re.escape(expected)}", found)


def test_parameters_and_flops(write_onnx, command):
    path = write_onnx(
        """(float[n,2,10] x) => (y) <float[1,2,3] k = {1,2,3,4,5,6}, float one = {1},
          int64[2] to = {-1, 4}, float[4,1] w = {1,2,3,4}> {
          c = Conv(x, k)
          a = Add(c, one)
          r = Reshape(a, to)
          y = MatMul(r, w)
        }"""
    )
    report = plumb.check(path, input_shapes={"x": (5, 2, 10)})
    assert (report.parameters, report.flops) == (10, 2 * (5 * 8 * 6 + 10 * 4))
    assert "FLOPs: 112 x n\n" in command("check", path).stdout


def test_warnings_are_grouped_and_structured(write_onnx):
    path = write_onnx(
        """(float[2,1] x) => (y) <float[1] v = {1}, bool yes = {1}> {
          a, m1, v1 = BatchNormalization<training_mode=1>(x, v, v, v, v)
          b, m2, v2 = BatchNormalization<training_mode=1>(a, v, v, v, v)
          y = Dropout(b, , yes)
        }"""
    )
    with pytest.warns(plumb.ModelWarning) as caught:
        plumb.check(path)
    norm, dropout = (each.message.findings[0] for each in caught)
    assert (norm.code, norm.node, dropout.node) == ("training-mode", "a", "y")
    assert norm.notes[0].message == "the same goes for 'b'"
    assert norm.remedies[0].flags == dropout.remedies[0].flags == ["--inference"]
    assert caught[0].filename == __file__


@pytest.mark.filterwarnings("error")
def test_inference_has_no_warning(write_onnx):
    path = write_onnx("(float[2] x) => (y) <bool yes = {1}> { y = Dropout(x, , yes) }")
    plumb.check(path, inference=True)
    with pytest.raises(plumb.ModelWarning):
        plumb.check(path)


def test_an_artifact_records_its_precision(write_onnx, command, tmp_path):
    path = write_onnx("(float[1,1] x) => (y) { y = Relu(x) }")
    plumb.compile(path, precision="bf16").save(tmp_path / "m.plumb")
    assert "flags: --precision=bf16\n" in command("inspect", "m.plumb").stdout
    with pytest.raises(plumb.UsageError, match="f32, f16, bf16, but is 'int8'"):
        plumb.check(path, precision="int8")


def test_a_failed_run_says_where_extents_came_from(write_onnx):
    model = plumb.compile(write_onnx(CLASH.replace("Add", "MatMul")))
    with pytest.raises(plumb.ModelError) as raised:
        model.run({"x": np.zeros((1, 1, 6), "f4")})
    first, *rest = str(raised.value).split("\n")
    assert re.fullmatch(r"'y' \(MatMul\): .* \(with n = 6\)", first)
    assert rest == [
        " note: n floordiv 2 comes from input 'x' (1 x 1 x n): "
        "n > n floordiv 2 at 'pooled'",
        " note: 4 comes from weight 'w' (4 elements)",
        " help: n must be from 8 to 9",
    ]


def test_a_failed_run_names_the_node_that_found_a_size(write_onnx):
    graph = """(float[4] x) => (y) <int64[2] w = {1, 2}> {
      found = NonZero(x)
      y = MatMul(found, w)
    }"""
    with pytest.raises(
        plumb.ModelError, match=r"during the run, by 'found' \(NonZero\)"
    ):
        plumb.compile(write_onnx(graph)).run({"x": np.ones(4, "f4")})
