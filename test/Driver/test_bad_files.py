"""A file that is not what it claims is named for what it is, with a cure."""

import gzip
import io
import json
import pickle
import struct
import tarfile
import zipfile

import numpy as np
import onnx
import pytest

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'
TEXT = HEADER + "main (float[2] x) => (y) <float[2] w = {1, 2}> { y = Add(x, w) }"
ONNX = onnx.parser.parse_model(TEXT).SerializeToString()
TEXT_GRAPH = """node { name: "x" op: "Placeholder"
  attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "shape" value { shape {} } } }
node { name: "y" op: "Relu" input: "x" }"""


def field(number, *parts):
    """One of protobuf's fields with a length."""
    body, length = b"".join(parts), b""
    size = len(body)
    while size >= 128:
        length, size = length + bytes([size % 128 + 128]), size // 128
    return bytes([number * 8 + 2]) + length + bytes([size]) + body


def attribute(key, value):
    return field(5, field(1, key), field(2, value))


PLACEHOLDER = [attribute(b"dtype", b"\x30\1"), attribute(b"shape", field(7))]
GRAPH = field(1, field(1, b"x"), field(2, b"Placeholder"), *PLACEHOLDER)
GRAPH += field(1, field(1, b"y"), field(2, b"Relu"), field(3, b"x"))


def zipped(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name in names:
            archive.writestr(name, "{}")
    return file.getvalue()


STAND_INS = {
    "is empty": b"",
    "is a Git LFS pointer; fetch": b"version https://git-lfs.github.com/spec/v1\n"
    + b"oid sha256:%s\nsize 1234\n" % (b"0" * 64),
    "is an HTML page; download the raw": b"\n\n<!DOCTYPE html>\n<html>404</html>",
}
OTHERS = {
    "such as Keras saves; load": b"\x89HDF\r\n\x1a\n" + bytes(40),
    "a Keras archive; load": zipped("metadata.json", "model.weights.h5"),
    "a PyTorch file; load": zipped("model/data.pkl", "model/version"),
    "a Python pickle, such as PyTorch": pickle.dumps({"w": 1}, 2),
    "a safetensors file": struct.pack("<Q", 9) + b'{"w": {}}',
    "(TFLite) model; give": b"\x1c\0\0\0TFL3" + bytes(40),
    "ORT format; give": b"\x14\0\0\0ORTM" + bytes(40),
    "with gzip; unpack": gzip.compress(ONNX),
    "a zip archive; unpack": zipped("model.onnx"),
    "a tar archive; unpack": tarfile.TarInfo("model.onnx").tobuf(),
    "text that begins 'Entry not found'": b"Entry not found\n",
    "text in UTF-16; save": TEXT.encode("utf-16"),
}


@pytest.mark.parametrize("name", ["m.onnx", "m.pb"])
def test_other_formats(plumb, name):
    for message, contents in OTHERS.items():
        assert message in plumb(f"check {name}", {name: contents})


@pytest.mark.parametrize(
    "suffix", ["onnx", "onnxtxt", "pb", "pbtxt", "meta", "json", "mlir"]
)
def test_stand_ins_for_models(plumb, suffix):
    name = f"m.{suffix}"
    for message, contents in STAND_INS.items():
        assert f"'{name}' {message}" in plumb(f"check {name}", {name: contents})


def with_external_data():
    model = onnx.load_model_from_string(ONNX)
    weight = model.graph.initializer[0]
    weight.ClearField("float_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value="data")
    return model.SerializeToString()


def web_model():
    weight = {"name": "w", "shape": [2], "dtype": "float32"}
    return json.dumps(
        {
            "modelTopology": {"node": [{"name": "w", "op": "Const"}]},
            "weightsManifest": [{"paths": ["data"], "weights": [weight]}],
        }
    )


@pytest.mark.parametrize(
    "command",
    [
        "check external.onnx",
        "check web.json",
        "run m.onnx --inputs=data",
        "run m.onnx --input=x=data",
    ],
)
def test_stand_ins_for_data(plumb, command):
    """A pointer or a page is long enough to pass for these few weights."""
    files = {"m.onnx": ONNX, "external.onnx": with_external_data()}
    files["web.json"] = web_model()
    assert "data'" in plumb(command, files)
    for message, contents in STAND_INS.items():
        assert message in plumb(command, files | {"data": contents})


def test_arrays_in_the_wrong_container(plumb, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.zeros(2))
    files = {"m.onnx": ONNX, "x.pt": zipped("x/data.pkl")}
    assert "is an .npz archive; one array" in plumb(
        "run m.onnx --input=x=in.npz", files
    )
    assert "a PyTorch file; named arrays" in plumb("run m.onnx --inputs=x.pt", files)
    assert "give the model here" in plumb("check in.npz", files)
    said = plumb("run m.onnx --inputs=in.npz", files)
    assert "'x'" in said and "f64" in said and "f32" in said


@pytest.mark.parametrize("name", ["m.onnx", "m.pb"])
def test_cut_short(plumb, name):
    whole = ONNX if name == "m.onnx" else GRAPH
    for size in (4, 9, 30, len(whole) - 6, len(whole) - 1):
        assert "cut short" in plumb(f"check {name}", {name: whole[:size]}), size


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("m.pb", ONNX),
        ("saved_model.pb", ONNX),
        ("m.onnx", GRAPH),
        ("m.pbtxt", GRAPH),
        ("m.pb", TEXT_GRAPH),
        ("m.pbtxt", "\ufeff" + TEXT_GRAPH),
        ("m.onnxtxt", "\ufeff" + TEXT),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_model_is_read_under_any_name(plumb, name, contents):
    assert "output 'y'" in plumb(f"check {name}", {name: contents}, status=0)


def test_folders(plumb):
    assert "name the model's own file" in plumb("check .", {"notes.txt": "none"})
    weights = {"model.safetensors": OTHERS["a safetensors file"]}
    assert "is a safetensors file" in plumb("check .", weights)
    assert "did you mean './m.onnx'?" in plumb("check .", {"m.onnx": ONNX})


def test_a_device_is_not_read(plumb):
    assert "it is a device" in plumb("check /dev/zero", {})


def nest_binary(levels):
    graph = b""
    for _ in range(levels):
        graph = field(1, field(5, field(6, graph)))
    return b"\x08\x0a" + field(7, graph)


DEEP = 100_000
EXTENT = "func.func @main(%x: tensor<?xf32, #plumb.extents<{}>>) {{ return }}"
NESTS = {
    "m.onnx": nest_binary(1000),
    "m.onnxtxt": HEADER + "g () => () {" + "y = If(c) <b = g () => () {" * DEEP,
    "m.pbtxt": "node {" + "unknown {" * DEEP,
    "list.pbtxt": "node { unknown: " + "[" * DEEP,
    "m.json": '{"unknown":' * DEEP,
    "m.mlir": "module {" * DEEP,
    "quotients.mlir": EXTENT.format("- " * DEEP + "n" + " floordiv m" * DEEP),
    "powers.mlir": EXTENT.format("*".join(f"(a{i} + b{i})" for i in range(40))),
}


@pytest.mark.parametrize("name", NESTS)
def test_deep_nesting_is_refused(plumb, name):
    said = plumb(f"check {name}", {name: NESTS[name]})
    assert "limit" in said or "too deep" in said
