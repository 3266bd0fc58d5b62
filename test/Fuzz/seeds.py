"""Makes small valid inputs for a fuzz target.

Usage: seeds.py TARGET FOLDER [GRAPHS]
GRAPHS is a folder with the GraphDefs that the TensorFlow tests wrote.
"""

import io
import json
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from google.protobuf import json_format

SEPARATOR = b"<part>"
MAX_SIZE = 12_000


def saved(save, *arguments, **named):
    file = io.BytesIO()
    save(file, *arguments, **named)
    return file.getvalue()


def npy():
    arrays = {
        "scalar": np.float32(1),
        "empty": np.zeros((2, 0), "i8"),
        "flags": np.array([True, False]),
        "columns": np.asfortranarray(np.arange(24, dtype=">u2").reshape(2, 3, 4)),
    }
    for array in arrays.values():
        for version in [(1, 0), (2, 0), (3, 0)]:
            yield saved(np.lib.format.write_array, np.asarray(array), version)
    yield saved(np.savez, **arrays)
    yield saved(np.savez_compressed, **arrays)


def artifact():
    tensor = {"name": "x", "type": "f32", "dims": ["batch", 3, ""]}
    metadata = {
        "host_version": 1,
        "target": "cpu",
        "architecture": "x86_64",
        "features": ["avx2"],
        "inputs": [tensor],
        "results": [tensor | {"name": [255, 0]}],
        "launches": [{"kernel": "k", "family": "map", "nodes": ["y"], "flops": 3}],
        "source": {"name": "m.onnx", "blake3": "00", "flags": ["--inference"]},
    }
    text = json.dumps(metadata).encode()
    yield text
    # The target fills in the checksums.
    header = b"\x89PLUMB\r\n" + struct.pack("<7Q", 1, len(text), 4, 7, 0, 0, 0)
    yield (header + text + b"code").ljust(4096, b"\0") + b"weights"


def make_graph(make_weight):
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default() as graph:
        x = tf.placeholder("float32", [None, 4], "x")
        tf.nn.relu(x @ make_weight(tf), "y")
    return graph


def graphdef():
    graph = make_graph(lambda tf: tf.ones([4, 3])).as_graph_def()
    yield graph.SerializeToString()
    yield str(graph).encode()


def tfjs():
    graph = make_graph(lambda tf: tf.constant(0.0, shape=[4, 3], name="w"))
    for stored in ("float32", "uint8", "uint16", "float16"):
        weight = {"name": "w", "shape": [4, 3], "dtype": "float32"}
        if stored != "float32":
            weight["quantization"] = {"dtype": stored, "min": -1, "scale": 0.5}
        text = {"name": "labels", "shape": [1], "dtype": "string"}
        model = {
            "modelTopology": json_format.MessageToDict(graph.as_graph_def()),
            "weightsManifest": [
                {"paths": ["a.bin", "b.bin"], "weights": [weight, text]}
            ],
            "signature": {
                "inputs": {"in": {"name": "x:0"}},
                "outputs": {"out": {"name": "y:0"}},
            },
        }
        data = np.arange(12, dtype=stored).tobytes() + b"\3\0\0\0cat"
        yield SEPARATOR.join([json.dumps(model).encode(), data[:5], data[5:]])


def read_table(index):
    """The keys and values in the first block of a LevelDB table, by turns."""
    key, file = b"", io.BytesIO(index)
    while True:
        # Each of these lengths is under 128, and so takes one byte.
        shared, added, size = file.read(3)
        if size == 0:
            return
        key = key[:shared] + file.read(added)
        yield from (key, file.read(size))


def checkpoint():
    import tensorflow.compat.v1 as tf

    for partitioner in (None, tf.fixed_size_partitioner(2, axis=1)):
        options = {"partitioner": partitioner, "initializer": tf.ones_initializer()}
        graph = make_graph(lambda tf, o=options: tf.get_variable("w", [4, 3], **o))
        with tf.Session(graph=graph) as session, tempfile.TemporaryDirectory() as at:
            session.run(tf.global_variables_initializer())
            tf.train.Saver().save(session, f"{at}/model")
            meta = tf.MetaGraphDef.FromString(Path(at, "model.meta").read_bytes())
            index = Path(at, "model.index").read_bytes()
            shard = Path(at, "model.data-00000-of-00001").read_bytes()
        meta.ClearField("meta_info_def")
        files = [meta.SerializeToString(), shard]
        yield SEPARATOR.join([*files, index])
        yield SEPARATOR.join([*files, *read_table(index)])


def onnx_model():
    text = """<ir_version: 10, opset_import: ["" : 21, "own" : 1]>
    main (float[batch, 2] x) => (float[batch, 2] y)
    <float[2] w = {1, 2}, bool c = {1}> {
      y = If(c) <then_branch = a () => (t) { t = own.Scale(x, w) },
                 else_branch = b () => (e) { e = Relu(x) }>
    }
    <domain: "own", opset_import: ["" : 21]> Scale (x, w) => (y) { y = Mul(x, w) }"""
    yield text.encode()
    model = onnx.parser.parse_model(text)
    yield model.SerializeToString()
    weight = model.graph.initializer[0]
    weight.ClearField("float_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in (("location", "data"), ("offset", "4"), ("length", "8")):
        weight.external_data.add(key=key, value=value)
    yield model.SerializeToString() + SEPARATOR + bytes(12)


def onnx_node_tests():
    """ONNX's test of each op: as it is, on an open batch, and on constants."""
    for test in sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/*")):
        model = onnx.load(test / "model.onnx")
        yield model.SerializeToString()
        for number, value in reversed(list(enumerate(model.graph.input))):
            if not value.type.HasField("tensor_type"):
                continue
            if number == 0:
                for extent in value.type.tensor_type.shape.dim[:1]:
                    extent.dim_param = "batch"
                yield model.SerializeToString()
            data = onnx.load_tensor(test / f"test_data_set_0/input_{number}.pb")
            data.name = value.name
            if data.ByteSize() < 512:
                model.graph.initializer.append(data)
        yield model.SerializeToString()


def slice_graph(graph):
    """A graph for each node that no other uses, with all that it needs."""
    sources = {
        node.name: [edge.lstrip("^").split(":")[0] for edge in node.input]
        for node in graph.node
    }
    for leaf in sorted(set(sources).difference(*sources.values())):
        needed, pending = set(), [leaf]
        while pending:
            if (name := pending.pop()) not in needed:
                needed.add(name)
                pending += sources.get(name, [])
        part = type(graph)(node=[node for node in graph.node if node.name in needed])
        unused = list(graph.library.function)
        while called := [
            f for f in unused if f.signature.name.encode() in part.SerializeToString()
        ]:
            part.library.function.extend(called)
            unused = [f for f in unused if f not in called]
        yield part.SerializeToString()


def slices_of_graphs(folder):
    from tensorflow.core.framework.graph_pb2 import GraphDef

    for path in sorted(folder.glob("*/model.pb")):
        if not path.parent.is_symlink() and path.stat().st_size < 500_000:
            yield from slice_graph(GraphDef.FromString(path.read_bytes()))


TARGETS = {
    "npy": npy,
    "artifact": artifact,
    "checkpoint": checkpoint,
    "tfjs": tfjs,
    "graphdef": graphdef,
    "onnx": onnx_model,
}


def write(inputs, folder):
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, contents in enumerate(inputs):
        paths.append(folder / f"seed-{number}")
        paths[-1].write_bytes(contents)
    return paths


def main(target, folder, graphs=None):
    inputs = list(TARGETS[target]())
    if target == "onnx":
        inputs += onnx_node_tests()
    if target == "graphdef" and graphs:
        inputs += slices_of_graphs(Path(graphs))
    write((each for each in inputs if len(each) <= MAX_SIZE), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
