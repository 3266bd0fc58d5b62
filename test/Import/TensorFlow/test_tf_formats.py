"""Each file format, as TensorFlow or its TF.js converter writes it."""

import json

import numpy as np
import pytest
import tensorflow as tf2
import tensorflow.compat.v1 as tf
from google.protobuf import json_format
from tf_graphs import Cases, assert_same, plumb, run, session

X = np.random.default_rng(0).normal(size=(2, 4, 4, 3)).astype("float32")


def variable(name, *shape, **options):
    start = tf.random_uniform_initializer(0.5, 1.5, seed=len(name))
    return tf.get_variable(name, shape, initializer=start, **options)


def save_checkpoint(folder, outputs, **options):
    with session() as reference:
        reference.run(tf.global_variables_initializer())
        tf.train.Saver(**options).save(reference, str(folder / "model"), global_step=7)
        return reference.run(outputs, {"x:0": X})


@pytest.fixture(params=[False, True], ids=["reference", "resource"])
def checkpoint(request, tmp_path):
    """A training graph with a variable in slices, and one under another key."""
    with tf.Graph().as_default(), tf.variable_scope("", use_resource=request.param):
        x = tf.placeholder("float32", [None, 4, 4, 3], "x")
        w = variable("w", 48, 200, partitioner=tf.fixed_size_partitioner(3, axis=1))
        b = variable("b", 200)
        y = tf.add(tf.matmul(tf.reshape(x, [-1, 48]), w), b, "y")
        loss = tf.reduce_sum(y * tf.placeholder("float32", name="labels"), name="loss")
        tf.train.AdamOptimizer().minimize(loss)
        tf.identity(y, "spare")
        keys = {"w": list(w), "renamed": b}
        return save_checkpoint(tmp_path, {"y": y}, var_list=keys, sharded=True)


def test_checkpoint(checkpoint, tmp_path):
    for path in ("model-7.meta", "model-7", "."):
        assert_same(run(tmp_path, tmp_path / path, {"x": X}, "--outputs=y"), checkpoint)


def test_checkpoint_errors(checkpoint, tmp_path):
    def complaint(*flags):
        return plumb("check", tmp_path, *flags, status=1)

    assert "the candidates are 'loss', 'spare'" in complaint()
    assert "'labels' (Placeholder): the model does not give" in complaint(
        "--outputs=loss"
    )
    shard = tmp_path / "model-7.data-00000-of-00001"
    shard.write_bytes(shard.read_bytes()[::-1])
    assert "fails its checksum" in complaint("--outputs=y")
    shard.write_bytes(shard.read_bytes()[:100])
    assert "100 bytes end before the variable" in complaint("--outputs=y")
    shard.unlink()
    assert f"the shard '{shard}' is missing" in complaint("--outputs=y")
    index = tmp_path / "model-7.index"
    index.write_bytes(b"\xff" * 9 + index.read_bytes()[9:])
    assert "model-7.index' is damaged" in complaint("--outputs=y")


def test_inference_uses_moving_statistics_and_drops_dropout(tmp_path):
    with tf.Graph().as_default():
        x = tf.placeholder("float32", X.shape, "x")
        gamma, beta = variable("gamma", 3), variable("beta", 3)
        moving = [variable(name, 3) for name in ("m", "va", "mea", "variance")]
        y, *batch = tf.nn.fused_batch_norm(x, gamma, beta)
        batch += tf.nn.moments(y, [0, 1, 2])
        y = tf.nn.batch_normalization(y, *batch[2:], beta, gamma, 1e-3)
        tf.identity(tf.nn.dropout(y, rate=0.5), "y")
        for average, value in zip(moving, batch, strict=True):
            tf.assign_sub(average, (average - value) * 0.1)
        y = tf.nn.batch_normalization(x, *moving[:2], beta, gamma, 1e-3)
        y = tf.nn.batch_normalization(y, *moving[2:], beta, gamma, 1e-3)
        want = save_checkpoint(tmp_path, {"y": y})
    assert_same(run(tmp_path, tmp_path, {"x": X}, "--outputs=y", "--inference"), want)


def test_saved_model_of_tensorflow_1(tmp_path):
    with tf.Graph().as_default(), session() as reference:
        x = tf.placeholder("float32", X.shape)
        y = x * variable("w", 3, use_resource=False)
        reference.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(
            reference, str(tmp_path / "m"), {"in": x}, {"out": y}
        )
        want = reference.run({"out": y}, {x: X})
    assert_same(run(tmp_path, tmp_path / "m/saved_model.pb", {"in": X}), want)


def test_signatures_and_captured_constants(tmp_path):
    module = tf2.Module()
    module.gain, offset = tf2.Variable([1.0, 2, 3]), tf2.constant(X[0])
    inner = tf2.function(lambda x: (x * module.gain, x + offset))
    spec = [tf2.TensorSpec([None, 4, 4, 3], name="x")]
    signatures = {
        "serving_default": tf2.function(lambda x: {"a": inner(x)[0]}, spec),
        "other": tf2.function(lambda x: {"b": inner(x)[1]}, spec),
    }
    model = tmp_path / "m"
    tf2.saved_model.save(module, str(model), signatures)
    assert_same(run(tmp_path, model, {"x": X}), {"a": X * np.float32([1, 2, 3])})
    assert_same(run(tmp_path, model, {"x": X}, "--signature=other"), {"b": X + X[0]})
    assert "among: 'other', 'serving_default'" in plumb(
        "check", model, "--signature=third", status=1
    )


def test_keras(tmp_path):
    tf2.keras.utils.set_random_seed(0)
    layers = tf2.keras.layers
    model = tf2.keras.Sequential(
        [
            layers.Input([4, 4, 3], name="x"),
            layers.SeparableConv2D(5, 2, dilation_rate=2, padding="same"),
            layers.BatchNormalization(moving_mean_initializer="normal"),
            layers.Dropout(0.5),
            layers.GlobalAveragePooling2D(),
            layers.Dense(6, "gelu"),
            layers.LayerNormalization(),
        ]
    )
    model.export(str(tmp_path / "m"), verbose=False)
    assert_same(run(tmp_path, tmp_path / "m", {"x": X}), {"output_0": model(X).numpy()})


def test_channels_first(tmp_path):
    """TensorFlow may lack these kernels, so it runs the other layout."""
    w = Cases().values(3, 2, 3, 3)

    def network(x, layout):
        y = tf.nn.conv2d(x, w, 2, "SAME", data_format=layout)
        y = tf.nn.conv2d_transpose(y, w, tf.shape(x), 2, data_format=layout)
        y = tf.nn.depthwise_conv2d(y, w, [1] * 4, "SAME", data_format=layout)
        y = tf.nn.max_pool2d(
            tf.depth_to_space(y, 3, data_format=layout), 3, 2, "SAME", layout
        )
        return tf.space_to_depth(y, 2, "y", layout)

    with tf.Graph().as_default() as graph:
        network(tf.placeholder("float32", [2, 3, 4, 4], "x"), "NCHW")
    tf.io.write_graph(graph, str(tmp_path), "model.pbtxt")
    got = run(tmp_path, tmp_path / "model.pbtxt", {"x": X.transpose(0, 3, 1, 2)})
    assert_same(got, {"y": network(X, "NHWC").numpy().transpose(0, 3, 1, 2)})


def write_web_model(folder, shards=("a.bin", "b.bin")):
    """A fused convolution with each kind of weight. Gives its result."""
    values = Cases().values
    w = values(1, 1, 3, 2, dtype="uint8", low=0, high=256)
    b, slope = values(2, dtype="float16"), values(2)
    with tf.Graph().as_default() as graph:
        x = tf.placeholder("float32", X.shape, "x")
        for name in ("w", "b", "slope"):
            tf.constant(0.0, name=name)
        tf.nn.conv2d(x, tf.placeholder("float32"), 1, "SAME", name="y")
    topology = graph.as_graph_def()
    conv = topology.node[-1]
    conv.op, conv.input[1:] = "_FusedConv2D", ["w", "b", "slope"]
    conv.attr["fused_ops"].list.s[:] = [b"BiasAdd", b"Prelu"]
    schemes = {
        "w": {"dtype": "uint8", "min": -1, "scale": 0.01},
        "b": {"dtype": "float16"},
    }
    weights = [
        {
            "name": name,
            "shape": value.shape,
            "dtype": "float32",
            "quantization": schemes.get(name),
        }
        for name, value in (("w", w), ("b", b), ("slope", slope))
    ]
    data = w.tobytes() + b.tobytes() + slope.tobytes()
    (folder / "a.bin").write_bytes(data[:7])
    (folder / "b.bin").write_bytes(data[7:])
    model = {
        "format": "graph-model",
        "modelTopology": json_format.MessageToDict(topology),
        "weightsManifest": [{"paths": shards, "weights": weights}],
    }
    (folder / "model.json").write_text(json.dumps(model))
    y = X @ (w[0, 0] * np.float32(0.01) - 1) + b
    return {"y": np.where(y < 0, y * slope, y)}


def test_web_model(tmp_path):
    want = write_web_model(tmp_path)
    assert_same(run(tmp_path, tmp_path / "model.json", {"x": X}), want)


@pytest.mark.parametrize(
    "shards, message",
    [
        (["a.bin"], "the weight 'b' takes 4 bytes, but its shards have only 1 left"),
        (["a.bin", "c.bin"], "c.bin' is missing"),
        (["x/../../a.bin"], "must lie in the model's folder"),
        (["a.bin", "./a.bin"], "lists the shard './a.bin' twice"),
    ],
)
def test_web_model_errors(shards, message, tmp_path):
    write_web_model(tmp_path, shards)
    assert message in plumb("check", tmp_path, status=1)


def test_a_shard_cannot_lead_out_of_the_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    write_web_model(folder)
    (folder / "a.bin").symlink_to((folder / "a.bin").rename(tmp_path / "a.bin"))
    assert "'a.bin' leads to" in plumb("check", folder, status=1)


def test_long_chain_listed_backwards(tmp_path):
    graph = tf.GraphDef()
    for index in range(50_000, 0, -1):
        graph.node.add(name=f"n{index}", op="Identity", input=[f"n{index - 1}"])
    graph.node.add(name="n0", op="Placeholder").attr["dtype"].type = 1
    (tmp_path / "model.pb").write_bytes(graph.SerializeToString())
    got = run(tmp_path, tmp_path / "model.pb", {"n0": X}, "--input-shape=n0:0=2x4x4x3")
    assert_same(got, {"n50000": X})
