"""Seeded random graphs, which mix ops in ways that stress fusion.

Every third seed may have empty tensors. `--graphs=100:200` tries those seeds.
"""

import math
import random

from graphs import data, f32, f64, i8, i32, i64, onnx_type, op, u8, weight
from judges import by_onnxruntime
from onnx.parser import parse_graph

EXTENTS = [1, 1, 2, 3, 4, 4, 6, 8, 9, 17, 33, 70]
MAX_ELEMENTS = 200_000


def spell(shape):
    return " ".join(map(str, shape))


class Generator:
    """Each step takes a graph and its shape, and gives a longer graph or None."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.extents = EXTENTS + [0, 0] * (seed % 3 == 2)
        shape = [self.pick(self.extents) for _ in range(self.pick([2, 3, 3, 4, 4]))]
        while math.prod(shape) > MAX_ELEMENTS:
            shape.pop()
        x = data(" ".join(f"{n}{self.pick(['', '?'])}" for n in shape), seed=seed)
        self.cases = [by_onnxruntime(op.Identity(x))]

    def axis(self, shape):
        return self.random.randrange(len(shape))

    def operand(self, shape):
        return self.pick([data, weight])(spell(shape), seed=len(self.cases))

    def exact(self, shape, *kind):
        """An input of `shape`, for ops that a rounding error in it would upset."""
        words = (f"{n}{self.pick(['', '?'])}" for n in shape)
        return data(" ".join(words), *kind, seed=self.random.randrange(1000))

    def earlier(self, shape):
        return self.pick([c.graph for c in self.cases if c.expected.shape == shape])

    def unary(self, x, shape):
        return self.pick([op.Relu, op.Tanh, op.Neg, op.Sigmoid])(x)

    def binary(self, x, shape):
        other = self.operand([self.pick([1, n]) for n in shape][self.axis(shape) :])
        other = self.pick([other, self.earlier(shape)])
        return self.pick([op.Add, op.Mul, op.Max])(*self.random.sample([x, other], 2))

    def transpose(self, x, shape):
        return op.Transpose(x, perm=self.random.sample(range(len(shape)), len(shape)))

    def reshape(self, x, shape):
        at = self.axis(shape)
        factor = self.pick([n for n in range(1, shape[at] + 1) if shape[at] % n == 0])
        if len(shape) < 4 and self.pick([True, False]):
            return op.Reshape(x, [0] * at + [factor, -1, *shape[at + 1 :]])
        return op.Reshape(x, [0] * at + [-1, *shape[at + 2 :]])

    def slice(self, x, shape):
        at, step = self.axis(shape), self.pick([1, 1, 2, -1, -2])
        start = self.random.randrange(shape[at] + (0 in self.extents))
        return op.Slice(x, [start], [step * 9999], [at], [step])

    def pad(self, x, shape):
        pads = [self.pick([0, 0, 1, 2]) for _ in shape * 2]
        mode = self.pick(["constant"] * 3 + ["edge"] * all(shape))
        return op.Pad(x, pads, self.pick([0.0, 0.5]), mode=mode)

    def concat(self, x, shape):
        parts = self.random.sample([x, self.earlier(shape), self.operand(shape)], 2)
        return op.Concat(x, *parts[: self.pick([1, 2])], axis=self.axis(shape))

    def gather(self, x, shape):
        at = self.axis(shape)
        indices = data(f"{self.pick(self.extents)}?", "int64", -shape[at], shape[at])
        return op.Gather(x, indices, axis=at)

    def reduce(self, x, shape):
        axes = list({self.axis(shape), self.axis(shape)})
        kinds = [op.ReduceMean, op.ReduceMax] if all(shape) else [op.ReduceSum]
        total = self.pick(kinds)(x, axes)
        return self.pick([total, op.Add(self.earlier(shape), total)])

    def softmax(self, x, shape):
        return op.Softmax(x, axis=self.axis(shape))

    def expand(self, x, shape):
        repeats = [self.pick([1, 1, 2]) for _ in shape]
        grown = [self.pick([1, 3]) if n == 1 else 1 for n in shape]
        scales = [float(each) for each in repeats]
        resized = [op.Resize(x, None, scales)] * all(shape)
        return self.pick([op.Tile(x, repeats), op.Expand(x, grown), *resized])

    def matmul(self, x, shape):
        if len(shape) > 1 and self.pick([True, False, False]):
            perm = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
            return op.MatMul(x, op.Transpose(self.earlier(shape), perm=perm))
        return op.MatMul(x, self.operand([shape[-1], self.pick(self.extents)]))

    def window(self, x, shape):
        if len(shape) < 3:
            return None
        kernel = [self.pick([1, 2, 3]) for _ in shape[2:]]
        pads = [self.pick([k // 2, k - 1]) for k in kernel * 2]
        layout = {"pads": pads, "strides": [self.pick([1, 2]) for _ in kernel]}
        group = self.pick([n for n in (1, 1, 2, shape[1]) if shape[1] % n == 0])
        filters = group * self.pick([1, 1, 2, 9])
        w = weight(spell([filters, shape[1] // group, *kernel]))
        pool = self.pick([op.MaxPool, op.AveragePool])(x, kernel_shape=kernel, **layout)
        conv = op.Conv(
            x, w, self.pick([None, weight(str(filters))]), group=group, **layout
        )
        w = weight(spell([shape[1], filters // group, *kernel]))
        transposed = op.ConvTranspose(x, w, group=group, strides=layout["strides"])
        return self.pick([pool, conv, conv, transposed])

    def select(self, x, shape):
        test = self.pick([op.Less, op.GreaterOrEqual])(self.exact(shape), 0.2)
        return op.Where(self.pick([test, op.Not(test)]), x, self.earlier(shape))

    def integers(self, x, shape):
        dtype = self.pick([i8, u8, i32, i64])
        a, b = self.exact(shape, dtype, 0, 11), self.exact(shape[-1:], dtype, 1, 5)
        kind = self.pick([op.Div, op.Mod, op.BitwiseXor, op.Max])
        return op.Add(x, op.Mul(op.CastLike(kind(a, b), x), 0.1))

    def widen(self, x, shape):
        wide = op.Cast(x, to=onnx_type(f64))
        return op.Cast(op.Mul(wide, op.Sin(wide)), to=onnx_type(f32))

    def quantize(self, x, shape):
        at, dtype = self.axis(shape), self.pick([i8, u8])
        steps = weight(str(shape[at]), f32, 0.01, 0.1)
        grid = steps, weight(str(shape[at]), dtype, 0, 9)
        levels = op.QuantizeLinear(self.exact(shape), *grid, axis=at)
        return op.Mul(x, op.DequantizeLinear(levels, *grid, axis=at))

    def normalize(self, x, shape):
        at = self.axis(shape)
        gain = self.operand(shape[at:])
        return op.LayerNormalization(x, gain, axis=at, epsilon=0.1)

    def accumulate(self, x, shape):
        flags = {name: self.pick([0, 1]) for name in ("exclusive", "reverse")}
        return op.Tanh(op.CumSum(x, self.axis(shape), **flags))

    def top(self, x, shape):
        at = self.axis(shape)
        count = self.pick([[self.random.randint(1, shape[at])], data("1", i64, 1, 2)])
        return op.TopK(x, count, axis=at, largest=self.pick([0, 1]), output=(0, 2))

    def index(self, x, shape):
        at = self.axis(shape)
        indices = self.exact(shape, i64, -shape[at], shape[at])
        updates, reduction = self.earlier(shape), self.pick(["add", "max"])
        scattered = op.ScatterElements(
            x, indices, updates, axis=at, reduction=reduction
        )
        return self.pick([op.GatherElements(x, indices, axis=at), scattered])

    def filter(self, x, shape):
        at = self.axis(shape)
        kept = self.exact([shape[at]], bool)
        found = op.Gather(x, op.Squeeze(op.NonZero(kept), [0]), axis=at)
        return self.pick([op.Compress(x, kept, axis=at), found])

    def split(self, x, shape):
        at = self.axis(shape)
        first = self.random.randint(0, shape[at])
        sizes = [first, shape[at] - first]
        return op.Split(x, sizes, axis=at, output=(self.pick([0, 1]), 2))

    def follow_shape(self, x, shape):
        """Takes its size from arithmetic on the shape, in integers or floats."""
        at, sizes = self.axis(shape), op.Shape(x)
        scaled = op.Mul(op.Cast(sizes, to=onnx_type(f32)), self.pick([0.5, 0.75]))
        floats = op.Cast(op.Ceil(scaled), to=onnx_type(i64))
        less = self.pick([floats, op.Div(op.Add(sizes, 1), 2)])
        cropped = op.Slice(x, [0], op.Gather(less, [at]), [at])
        counts = op.Cast(op.Range(0, op.Gather(sizes, -1), 1), to=onnx_type(f32))
        resized = [op.Resize(x, None, None, less, mode="nearest")] * all(shape)
        return self.pick([cropped, op.Add(x, op.Cos(counts)), *resized])

    def recur(self, x, shape):
        if len(shape) != 3:
            return None
        kind, gates = self.pick([(op.RNN, 1), (op.GRU, 3), (op.LSTM, 4)])
        size = self.pick([1, 3, 9])
        w = weight(spell([1, gates * size, shape[2]]), low=-0.2, high=0.2)
        r = weight(spell([1, gates * size, size]), low=-0.2, high=0.2)
        direction = self.pick(["forward", "reverse"])
        return op.Squeeze(kind(x, w, r, hidden_size=size, direction=direction), [1])

    def loop(self, x, shape):
        """Each turn changes the tensor in place or, on a branch, makes it longer."""
        body = parse_graph(f"""
            body (int64 turn, bool go, float[] v) => (bool on, float[] next) {{
              on = Identity(go)
              later = Cast<to = 9>(turn)
              next = If(later) <
                then_branch = a () => (float[] t) {{ t = Tanh(v) }},
                else_branch = b () => (float[] e) {{
                  n = Neg(v)
                  e = Concat<axis = {self.axis(shape)}>(v, n)
                }}>
            }}""")
        return op.Loop(self.pick([2, data("", i64, 0, 4)]), True, x, body=body)

    # onnxruntime defines these for empty tensors too.
    ANY_SIZE = (
        *(unary, binary, binary, transpose, slice, pad, concat, expand, reduce),
        *(reduce, softmax, matmul, select, integers, widen, split, follow_shape, loop),
    )
    STEPS = (
        *(*ANY_SIZE, reshape, reshape, gather, window, window, window, quantize),
        *(normalize, accumulate, top, index, filter, recur),
    )

    def generate(self, length):
        """The last graph, and one on the way there, which then has two uses."""
        # Few kinds of step meet each other more often.
        steps = [
            Generator.binary,
            *self.random.sample(self.STEPS, self.pick([3, 5, 12])),
        ]
        while len(self.cases) <= length:
            last = self.cases[-1]
            step = self.pick(steps)
            if not last.expected.size and step not in self.ANY_SIZE:
                step = self.pick([Generator.pad, Generator.reduce, Generator.matmul])
            graph = step(self, last.graph, last.expected.shape)
            case = graph and by_onnxruntime(graph, tolerance=2e-4)
            if case and math.prod(case.expected.shape) <= MAX_ELEMENTS:
                self.cases.append(case)
        return self.cases[-1], self.pick(self.cases[1:])


def pytest_generate_tests(metafunc):
    thorough = metafunc.config.getoption("thorough")
    seeds = metafunc.config.getoption("graphs") or ("0:300" if thorough else "0:6")
    metafunc.parametrize("seed", range(*map(int, seeds.split(":"))))


def test_random_graph(check, seed):
    check(*Generator(seed).generate(length=10))
