"""What ONNX has added or corrected since the release whose tests Plumb runs."""

import numpy as np
import plumb
import pytest
from graphs import FLOATS, Leaf, data, f16, f32, given, i8, i32, i64, op, u8, weight
from judges import Case, by_formula

pytestmark = pytest.mark.host_only
EDGES = [0.0, -0.0, 1e-30, -1e-8, 1e-4, 0.3, -0.99, -1, -2, 7, 1e30, np.inf, np.nan]


@pytest.fixture(autouse=True)
def latest_opset(monkeypatch):
    monkeypatch.setattr("graphs.OPSET", 29)


def test_elementwise(check):
    counts = given([0, 1, 7, 8, -1, 3], i8)
    bits = given([[-128], [-3], [5]], i8)
    dividends = given([[0], [-0.0], [-6], [5], [np.inf]])
    check(
        *(
            by_formula(kind(given(EDGES, dtype)), formula, ulps=4)
            for kind, formula in [(op.Expm1, np.expm1), (op.Log1p, np.log1p)]
            for dtype in FLOATS
        ),
        by_formula(op.BitShift(bits, counts, direction="LEFT"), np.left_shift),
        by_formula(op.BitShift(bits, counts, direction="RIGHT"), np.right_shift),
        by_formula(op.Mod(dividends, given([3, -3, 0, -np.inf])), np.mod, ulps=0),
        by_formula(
            op.SwiGLU(data("3? 5"), data("3? 5", seed=2), alpha=2.0),
            lambda a, b: a / (1 + np.exp(-2 * a)) * b,
        ),
    )


def test_formulas_keep_their_digits(check):
    def gelu(x):
        return x * (1 + np.tanh((x + 0.044715 * x**3) * (2 / np.pi) ** 0.5)) / 2

    # The squares of these overflow.
    image = data("1 3 2 2", f16, 300, 400)
    check(
        by_formula(op.Gelu(given([-5, -3.5, 2]), approximate="tanh"), gelu, ulps=64),
        by_formula(op.LRN(image, size=1, alpha=1.0, beta=0.5), np.ones_like),
    )


def test_products(check):
    def by_groups(x, weights, groups, bias):
        return np.einsum("mk,msnk->msn", x, weights[groups]) + bias[groups]

    # No row chooses the last group.
    experts = weight("4 9 6"), data("7? 2", i32, 0, 3), weight("4 9")
    check(
        by_formula(op.Gemm(data("4?"), data("4? 3"), transA=1), np.matmul),
        by_formula(
            op.Gemm(data("2? 4 5"), weight("3 4"), weight("3"), transA=1, transB=1),
            lambda a, b, c: a.mT @ b.T + c,
        ),
        by_formula(op.GroupedMatMul(data("7? 6"), *experts, transB=1), by_groups),
    )


def test_a_group_out_of_range(compile_graphs):
    operands = data("2? 3"), weight("2 3 4"), given([[0], [-1]], i64)
    artifact, feeds = compile_graphs(op.GroupedMatMul(*operands, name="experts"))
    with pytest.raises(plumb.ModelError, match=r"experts.*out of range"):
        plumb.load(artifact).run(feeds)


def test_movement(check):
    image = data("2? 3 4 6?")
    blocks = image.array.reshape(2, 3, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4)
    table, mean = given([120, -3, 5], i8), {"reduction": "mean"}
    check(
        Case(
            op.SpaceToDepth(image, blocksize=2, mode="CRD"), blocks.reshape(2, 12, 2, 3)
        ),
        Case(
            op.ScatterElements(table, [0, 0, -2], i8([121, 127, 0]), **mean),
            i8([122, -2, 5]),
        ),
        Case(
            op.ScatterND(given([[1, 2], [3, 4]]), i32([[0]]), [[2.0, 6.0]], **mean),
            f32([[1.5, 4], [3, 4]]),
        ),
        Case(op.Pack(given(range(8), u8), bits=3), u8([136, 198, 250])),
        Case(op.Unpack(given([102], u8), 4, radix=3, group_size=5), u8([0, 1, 2, 0])),
        by_formula(
            op.LogCumSumExp(data("2? 5?", f32, -200, 200), axis=1),
            lambda x: np.logaddexp.accumulate(x, 1),
        ),
    )


def test_attention_masks(check):
    q, k, v = data("2? 2 3? 4"), data("2? 2 6? 4"), data("2? 2 6? 4", seed=2)

    def attend(visible, *more, **attributes):
        weights = np.exp(q.array @ k.array.mT / 2) * visible
        weights /= np.maximum(weights.sum(-1, keepdims=True), 1e-30)
        return Case(op.Attention(q, k, v, *more, **attributes), weights @ v.array)

    ahead = np.arange(6) - np.arange(3)[:, None]
    # The first query of the second item sees no key.
    lengths = given([5, 2], i64)
    starts = lengths.array.reshape(2, 1, 1, 1) - 3
    mask = Leaf(ahead > 3, [3, 6])
    check(
        attend((ahead >= -1) & (ahead <= 2), left_window_size=1, right_window_size=2),
        attend(ahead <= starts, None, None, None, lengths, is_causal=1),
        attend(mask.array, mask),
    )


def test_gguf_blocks(check):
    def decode(name, fields, expected):
        block = np.concatenate([np.ravel(field).view(u8) for field in fields])
        graph = op.DequantizePacked(
            given(np.tile(block, 2), u8),
            format=f"gguf:{name}",
            shape=[2, len(expected)],
        )
        return Case(graph, np.tile(f32(expected), (2, 1)))

    def pack(codes, width, lanes):
        planes = (codes % 2**width).reshape(-1, 8 // width, lanes)
        return u8((planes << np.arange(0, 8, width)[:, None]).sum(1))

    five, six = weight("32", i32, 0, 32).array, weight("256", i32, 0, 64).array
    signed = weight("32", i8).array
    # Eight scales, and then eight offsets.
    pairs = six[:16].reshape(2, 2, 4)
    packed_pairs = u8(pairs[:, 0] + pairs[:, 1] // 16 * 64), pack(pairs[:, 1], 4, 4)
    scales, offsets = np.repeat(pairs.reshape(2, 8), 32, 1)
    check(
        decode("q4_0", [f16(0.5), pack(five, 4, 16)], (five % 16 - 8) / 2),
        decode(
            "q5_1",
            [f16([2, -1]), pack(five // 16, 1, 1), pack(five, 4, 16)],
            five * 2 - 1,
        ),
        decode("q8_0", [f16(-0.25), signed], signed / -4),
        decode(
            "q4_k",
            [f16([2, 3]), *packed_pairs, pack(six, 4, 32)],
            2 * scales * (six % 16) - 3 * offsets,
        ),
        decode(
            "q6_k",
            [pack(six, 4, 64), pack(six // 16, 2, 32), signed[:16], f16(2)],
            2.0 * np.repeat(signed[:16], 16) * (six - 32),
        ),
    )
