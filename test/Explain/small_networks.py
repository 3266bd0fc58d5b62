"""Small random networks, as plain data that is easy to break, in both formats."""

from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

TF_TYPES = {
    "bool": "DT_BOOL",
    "float16": "DT_HALF",
    "float32": "DT_FLOAT",
    "float64": "DT_DOUBLE",
    "int32": "DT_INT32",
    "int64": "DT_INT64",
}


@dataclass
class Node:
    name: str
    op: str
    inputs: list
    attributes: dict = field(default_factory=dict)


class Network:
    """Each layer gives its node's name, and keeps `shapes` with channels last."""

    def __init__(self, random):
        self.random = random
        self.inputs, self.weights, self.nodes, self.shapes = {}, {}, [], {}
        random.choice([self.classifier, self.residual, self.hourglass, self.encoder])()

    def add(self, op, inputs, shape, **attributes):
        name = f"{op.lower()}_{len(self.nodes)}"
        self.nodes.append(Node(name, op, inputs, attributes))
        self.shapes[name] = list(shape)
        return name

    def weight(self, *shape):
        return self.constant(np.ones(shape, np.float32), "weight")

    def constant(self, value, stem="constant"):
        name = f"{stem}_{len(self.weights)}"
        self.weights[name] = np.asarray(value)
        return name

    def width(self):
        return self.random.choice([4, 6, 8, 12])

    def image(self, size):
        self.shapes["image"] = shape = [self.random.choice([1, 2]), size, size, 3]
        self.inputs["image"] = ("float32", self.lay_out(shape))
        return "image"

    def slide(self, x, window, stride, same, channels):
        batch, size = self.shapes[x][:2]
        size = (size - (1 if same else window)) // stride + 1
        return [batch, size, size, channels]

    def relu(self, x):
        return self.add("Relu", [x], self.shapes[x])

    def reshape(self, x, *shape):
        given = [-1, *shape[1:]] if self.random.random() < 0.5 else shape
        return self.add("Reshape", [x, self.constant(np.int64(given))], shape)

    def dense(self, x, width):
        *rest, depth = self.shapes[x]
        x = self.matmul(x, self.weight(depth, width), [*rest, width])
        return self.add("Add", [x, self.weight(width)], self.shapes[x])

    def head(self, x):
        batch, *rest = self.shapes[x]
        self.dense(self.relu(self.dense(self.reshape(x, batch, np.prod(rest)), 7)), 5)

    def classifier(self):
        x = self.image(self.random.randrange(20, 32))
        for _ in range(2):
            window, same = self.random.choice([3, 5]), self.random.random() < 0.5
            x = self.pool(self.relu(self.conv(x, self.width(), window, 1, same)))
        self.head(x)

    def residual(self):
        x = self.norm(self.conv(self.image(self.random.choice([8, 12])), self.width()))
        width = self.width()
        y = self.conv(self.relu(self.conv(x, width, stride=2)), width)
        y = self.add("Add", [y, self.conv(x, width, 1, 2)], self.shapes[y])
        self.head(self.relu(y))

    def hourglass(self):
        levels = [self.conv(self.image(self.random.choice([16, 24])), self.width())]
        for _ in range(2):
            levels.append(self.conv(self.pool(levels[-1]), self.width()))
        x = levels.pop()
        for skip in reversed(levels):
            x = self.upsample(x)
            shape = [*self.shapes[x][:3], self.shapes[x][3] + self.shapes[skip][3]]
            x = self.conv(self.join([x, skip], shape), self.width())

    def encoder(self):
        batch, tokens, depth = 1, self.random.choice([5, 9]), 3 * self.width()
        self.inputs["tokens"] = ("int64", [batch, tokens])
        shape = [batch, tokens, depth]
        x = self.lookup(self.weight(20, depth), "tokens", shape)
        x = self.add("Add", [x, self.weight(tokens, depth)], shape)
        query, key, value = (
            self.transpose(
                self.reshape(self.dense(x, depth), batch, tokens, 3, depth // 3), order
            )
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scores = self.matmul(query, key, [batch, 3, tokens, tokens])
        scores = self.add("Softmax", [scores], self.shapes[scores])
        y = self.transpose(self.matmul(scores, value, self.shapes[value]), [0, 2, 1, 3])
        self.add("Add", [x, self.dense(self.reshape(y, *shape), depth)], shape)


class ONNXNetwork(Network):
    @staticmethod
    def lay_out(shape):
        return [shape[0], shape[3], shape[1], shape[2]]

    def conv(self, x, width, window=3, stride=1, same=True):
        weight = self.weight(width, self.shapes[x][3], window, window)
        return self.add(
            "Conv",
            [x, weight, self.weight(width)],
            self.slide(x, window, stride, same, width),
            strides=[stride] * 2,
            pads=[window // 2 * same] * 4,
            dilations=[1, 1],
            group=1,
        )

    def pool(self, x):
        shape = self.slide(x, 2, 2, False, self.shapes[x][3])
        return self.add("MaxPool", [x], shape, kernel_shape=[2, 2], strides=[2, 2])

    def norm(self, x):
        weights = [self.weight(self.shapes[x][3]) for _ in range(4)]
        return self.add("BatchNormalization", [x, *weights], self.shapes[x])

    def upsample(self, x):
        batch, size, _, channels = self.shapes[x]
        scales = self.constant(np.float32([1, 1, 2, 2]))
        return self.add(
            "Resize", [x, "", scales], [batch, 2 * size, 2 * size, channels]
        )

    def join(self, parts, shape):
        return self.add("Concat", parts, shape, axis=1)

    def matmul(self, lhs, rhs, shape):
        return self.add("MatMul", [lhs, rhs], shape)

    def lookup(self, table, indices, shape):
        return self.add("Gather", [table, indices], shape, axis=0)

    def transpose(self, x, order):
        return self.add(
            "Transpose", [x], [self.shapes[x][i] for i in order], perm=order
        )

    def save(self, folder):
        nodes = [
            helper.make_node(n.op, n.inputs, [n.name], n.name, **n.attributes)
            for n in self.nodes
        ]
        inputs = [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
            )
            for name, (dtype, shape) in self.inputs.items()
        ]
        weights = [numpy_helper.from_array(v, name) for name, v in self.weights.items()]
        output = onnx.ValueInfoProto(name=self.nodes[-1].name)
        graph = helper.make_graph(nodes, "main", inputs, [output], weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
        onnx.save(model, folder / "model.onnx")
        return folder / "model.onnx"


def spell_shape(shape):
    return " ".join(f"dim {{ size: {extent} }}" for extent in shape)


def spell_value(value):
    if isinstance(value, np.ndarray):
        content = "".join(f"\\{byte:o}" for byte in value.tobytes())
        return (
            f"tensor {{ dtype: {TF_TYPES[value.dtype.name]} "
            f"tensor_shape {{ {spell_shape(value.shape)} }} "
            f'tensor_content: "{content}" }}'
        )
    if isinstance(value, np.dtype):
        return f"type: {TF_TYPES[value.name]}"
    if isinstance(value, tuple):
        return f"shape {{ {spell_shape(value)} }}"
    if isinstance(value, list):
        return f"list {{ i: {value} }}"
    if isinstance(value, bool):
        return f"b: {str(value).lower()}"
    return f's: "{value}"' if isinstance(value, str) else f"i: {value}"


def spell_node(node):
    """As text, since importing TensorFlow would take longer than the tests."""
    attributes = "".join(
        f' attr {{ key: "{key}" value {{ {spell_value(value)} }} }}'
        for key, value in node.attributes.items()
    )
    inputs = "".join(f' input: "{name}"' for name in node.inputs)
    return f'node {{ name: "{node.name}" op: "{node.op}"{inputs}{attributes} }}\n'


class TensorFlowNetwork(Network):
    lay_out = staticmethod(list)

    def conv(self, x, width, window=3, stride=1, same=True):
        x = self.add(
            "Conv2D",
            [x, self.weight(window, window, self.shapes[x][3], width)],
            self.slide(x, window, stride, same, width),
            strides=[1, stride, stride, 1],
            dilations=[1, 1, 1, 1],
            padding="SAME" if same else "VALID",
        )
        return self.add("BiasAdd", [x, self.weight(width)], self.shapes[x])

    def pool(self, x):
        shape = self.slide(x, 2, 2, False, self.shapes[x][3])
        return self.add(
            "MaxPool",
            [x],
            shape,
            ksize=[1, 2, 2, 1],
            strides=[1, 2, 2, 1],
            padding="VALID",
        )

    def norm(self, x):
        weights = [self.weight(self.shapes[x][3]) for _ in range(4)]
        return self.add(
            "FusedBatchNormV3", [x, *weights], self.shapes[x], is_training=False
        )

    def upsample(self, x):
        batch, size, _, channels = self.shapes[x]
        sizes = self.constant(np.int32([2 * size] * 2))
        shape = [batch, 2 * size, 2 * size, channels]
        return self.add("ResizeNearestNeighbor", [x, sizes], shape)

    def join(self, parts, shape):
        return self.add("ConcatV2", [*parts, self.constant(np.int32(3))], shape)

    def matmul(self, lhs, rhs, shape):
        if len(shape) == 2:
            return self.add("MatMul", [lhs, rhs], shape, transpose_b=False)
        return self.add("BatchMatMulV2", [lhs, rhs], shape, adj_y=False)

    def lookup(self, table, indices, shape):
        return self.add("GatherV2", [table, indices, self.constant(np.int32(0))], shape)

    def transpose(self, x, order):
        shape = [self.shapes[x][i] for i in order]
        return self.add("Transpose", [x, self.constant(np.int32(order))], shape)

    def save(self, folder):
        nodes = [
            Node(
                name,
                "Placeholder",
                [],
                {"dtype": np.dtype(dtype), "shape": tuple(shape)},
            )
            for name, (dtype, shape) in self.inputs.items()
        ]
        nodes += [
            Node(name, "Const", [], {"value": v}) for name, v in self.weights.items()
        ]
        (folder / "model.pbtxt").write_text(
            "".join(map(spell_node, nodes + self.nodes))
        )
        return folder / "model.pbtxt"
