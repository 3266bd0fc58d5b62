"""Quantised ops. Scales are powers of two where a result must be exact."""

import ml_dtypes
import numpy as np
import onnx
import plumb
from graphs import (
    Leaf,
    build_model,
    data,
    each_output,
    f16,
    f32,
    given,
    i8,
    i16,
    i32,
    op,
    u8,
    weight,
)
from judges import Case, by_onnxruntime, by_reference

MICROSOFT = {"domain": "com.microsoft"}
i4, u4 = ml_dtypes.int4, ml_dtypes.uint4


def scales(shape, dtype=f32):
    return Leaf((2.0 ** weight(shape, i32, -7, -4).array).astype(dtype))


def nibbles(shape, dtype):
    return Leaf(weight(shape, u8, 0, 16).array.view(dtype))


def codes(shape, dtype=u8, zero=0, seed=0):
    """An input with its scale and zero point. Larger codes would overflow the
    16-bit sums of onnxruntime's kernels for AVX2."""
    low = -64 if dtype is i8 else 0
    return data(shape, dtype, low, low + 128, seed), 2.0**-4, dtype(zero)


def test_quantize_divides_and_rounds_to_even(check):
    halves = (np.arange(-300, 300) + f32(0.5)).astype(f32) * f32(0.3)
    x = np.concatenate([halves, np.nextafter(halves, f32(0)), f32([np.inf, -1e30])])
    cases = []
    for zero in (u8(127), i8(-3), i16(1), i4(1), u4(7)):
        limits = ml_dtypes.iinfo(type(zero))
        y = np.clip(np.rint(x / f32(0.3)) + int(zero), limits.min, limits.max)
        cases.append(Case(op.QuantizeLinear(given(x), 0.3, zero), y.astype(zero.dtype)))
    check(*cases)


def test_dequantize_rounds_before_a_sum(check):
    a = data("1000?", u8)
    product = (a.array.astype(f32) - 3) * f32(0.1)
    graph = op.Sub(op.DequantizeLinear(a, 0.1, u8(3)), given(product))
    check(Case(graph, np.zeros(1000, f32), ulps=0))


def test_axes_and_blocks(check):
    x, q = data("2? 37 5"), data("2? 37 5", i8)
    per_axis = scales("37"), weight("37", i8)
    blocked = scales("2 5 5"), weight("2 5 5", i8)
    last = scales("2 37 2"), weight("2 37 2", i8)
    graphs = [
        kind(operand, *parameters, **attributes)
        for kind, operand in ((op.QuantizeLinear, x), (op.DequantizeLinear, q))
        for parameters, attributes in (
            (per_axis, {"axis": -2}),
            (blocked, {"axis": 1, "block_size": 8}),
            (last, {"axis": 2, "block_size": 3}),
        )
    ]
    dynamic = each_output(op.DynamicQuantizeLinear(x), 3)
    check(*(by_reference(graph, ulps=0) for graph in graphs + dynamic))


def test_integer_products(check):
    image, matrix = data("2? 8 7? 9?", u8), data("2? 5? 37", u8)
    window = {"pads": [1, 2, 0, 1], "strides": [1, 2]}
    zero = Leaf(np.array(u8(200)), [])
    graphs = [
        op.ConvInteger(image, weight("19 8 3 3", i8), u8(7), **window),
        op.ConvInteger(image, weight("19 8 3 3", u8), zero, u8(9), **window),
        op.ConvInteger(image, weight("6 4 3 3", u8), None, u8(9), group=2, **window),
        op.ConvInteger(image, weight("8 1 3 3", i8), zero, i8(-2), group=8, **window),
        op.MatMulInteger(matrix, weight("37 21", i8), zero),
        op.MatMulInteger(matrix, weight("37 150", u8), zero, weight("150", u8)),
        op.MatMulInteger(matrix, data("2? 37 4?", u8), u8(1), u8(255)),
        op.MatMulInteger(data("5? 37", i8), weight("3 37 4", i8), i8(-128), i8(127)),
    ]
    check(*map(by_reference, graphs))


def test_dot_products_of_each_sign(check):
    window = {"pads": [1, 1, 1, 1]}
    graphs = [
        op.ConvInteger(data("1 3 9? 8?", i8), weight("20 3 3 3", i8), i8(5), **window),
        op.ConvInteger(data("1 16 5? 8?", i8), weight("5 16 3 3", i8), **window),
        op.ConvInteger(data("1 18 5? 8?", u8), weight("70 18 3 3", i8), **window),
        *(
            op.MatMulInteger(data("2 40 70", left), data("2 70 9?", right))
            for left in (u8, i8)
            for right in (u8, i8)
        ),
        # Two such products overflow the 16 bits that some instructions add in.
        op.MatMulInteger(given([[255] * 64] * 3, u8), np.full((64, 16), -128, i8)),
    ]
    check(*map(by_reference, graphs))


def test_requantised_products(check):
    result = 2.0**-3, u8(100)
    filters = weight("19 8 3 3", i8), scales("19"), np.zeros(19, i8)
    matrix = weight("37 21", i8), scales("21"), np.zeros(21, i8)
    rows = weight("21 37", u8), 2.0**-6, u8(128)
    a, bias = codes("5? 37", zero=61), weight("21", i32, -900, 900)
    check(
        op.QLinearConv(
            *codes("1 8 7? 9?", zero=60),
            *filters,
            *result,
            weight("19", i32, -900, 900),
            pads=[1] * 4,
        ),
        op.QLinearMatMul(*a, *matrix, *result),
        op.QGemm(*a, *rows, bias, *result, transB=1, alpha=0.5, **MICROSOFT),
        op.QGemm(*a, *matrix, bias, **MICROSOFT),
        op.MatMulIntegerToFloat(
            a[0], matrix[0], a[1], matrix[1], a[2], None, weight("21"), **MICROSOFT
        ),
        op.DynamicQuantizeMatMul(
            data("5? 37"), weight("37 21", i8, -64, 64), scales("21"), **MICROSOFT
        ),
    )


def test_qdq_graph(check):
    def requantize(x, scale, zero):
        return op.DequantizeLinear(op.QuantizeLinear(x, scale, zero), scale, zero)

    def weights(shape, dtype=i8):
        count = shape.split()[0]
        zeros = weight(count, dtype, 0, 5)
        return op.DequantizeLinear(weight(shape, dtype), scales(count), zeros, axis=0)

    bias = op.DequantizeLinear(weight("8", i32, -900, 900), 2.0**-8)
    x = requantize(data("2? 3 8? 8?"), 2.0**-6, u8(90))
    x = requantize(op.Conv(x, weights("8 3 3 3"), bias, pads=[1] * 4), 0.125, i8(-9))
    x = requantize(op.MaxPool(x, kernel_shape=[2, 2], strides=[2, 2]), 0.125, i8(-9))
    y = op.Relu(op.Conv(x, weights("8 1 3 3", u8), group=8, pads=[1] * 4))
    y = requantize(op.Concat(x, requantize(y, 1.0, u8(0)), axis=1), 1.0, u8(30))
    z = op.Gemm(op.Reshape(y, [-1, 256]), weights("10 256"), transB=1)
    narrow = op.DequantizeLinear(nibbles("5 8 1 1", i4), scales("5"), axis=0)
    check(*(by_reference(each, ulps=0) for each in (y, z, op.Conv(x, narrow))))


def test_weights_in_blocks(check, monkeypatch):
    monkeypatch.setattr("graphs.OPSET", 23)

    def n_bits(bits, depth, *more, dtype=f32, rows="5?"):
        blocks = -(-depth // 32)
        packed = weight(f"70 {blocks} {4 * bits}", u8), scales(f"70 {blocks}", dtype)
        sizes = {"K": depth, "N": 70, "bits": bits, "block_size": 32}
        x = data(f"{rows} {depth}", dtype)
        return op.MatMulNBits(x, *packed, *more, **sizes, **MICROSOFT)

    def by_matrix(matrix, *parameters, **attributes):
        matrix = op.DequantizeLinear(matrix, *parameters, **attributes)
        return by_reference(op.Mul(op.MatMul(data("2? 3 45"), matrix), 3.0))

    indices = given([[3, 0], [8, -1]], i32)
    table = {"block_size": 16, **MICROSOFT}
    check(
        n_bits(4, 64, rows="1"),
        n_bits(4, 75, weight("70 2", u8), None, weight("70")),
        n_bits(4, 64, weight("70 2", f32, 0, 15)),
        n_bits(4, 64, dtype=f16),
        n_bits(2, 64),
        n_bits(8, 64, weight("70 2", u8)),
        by_matrix(nibbles("45 21", i4), scales("21"), axis=1),
        by_matrix(nibbles("45 22", u4), scales("9 22"), axis=0, block_size=5),
        by_matrix(nibbles("45 1", ml_dtypes.float4_e2m1fn), 0.5),
        by_matrix(weight("45 21", i8), scales("45"), axis=0),
        op.GatherBlockQuantized(
            nibbles("9 40", i4), indices, scales("9 3"), nibbles("9 3", i4), **table
        ),
        op.GatherBlockQuantized(weight("9 16", u8), indices, scales("9 2"), **table),
    )


def test_four_bit_weights_stay_packed(tmp_path):
    matrix = op.DequantizeLinear(
        nibbles("1024 1024", i4), scales("8 1024"), axis=0, block_size=128
    )
    packed = weight("1024 512", u8), given([1], i32), scales("1024 8")
    rows = op.GatherBlockQuantized(*packed, **MICROSOFT)
    model, _ = build_model([op.Mul(op.MatMul(rows, matrix), 3.0)])
    onnx.save(model, tmp_path / "model.onnx")
    plumb.compile(tmp_path / "model.onnx").save(tmp_path / "model.plumb")
    assert (tmp_path / "model.plumb").stat().st_size < 1.2 * 2**20


def test_float_ops_on_codes(check):
    x, other = codes("2? 4 5? 6", zero=60), codes("4 1 6", zero=3, seed=1)
    same = codes("2? 4 5? 6", zero=3, seed=1)
    result, fraction = (0.07, u8(50)), (2.0**-8, u8(0))
    graphs = [
        op.QLinearAdd(*x, *other, *result),
        op.QLinearMul(*x, *other, *result),
        op.QLinearSigmoid(*x, *fraction),
        op.QLinearLeakyRelu(*x, *result, alpha=0.3),
        op.QLinearSoftmax(*x, *fraction, axis=1, opset=13),
        op.QLinearSoftmax(*x, *fraction, axis=2, opset=11),
        op.QLinearConcat(*result, *x, *same, axis=1),
        op.QLinearWhere(data("5? 6", bool), *x, *same, *result),
        op.QLinearAveragePool(*x, *result, kernel_shape=[2, 3], pads=[1] * 4),
        op.QLinearAveragePool(*x, *result, kernel_shape=[2, 3], channels_last=1),
        op.QLinearGlobalAveragePool(*x, *result),
        op.QLinearGlobalAveragePool(*x, *result, channels_last=1),
    ]
    for graph in graphs:
        graph.attributes |= MICROSOFT
    # onnxruntime's order of float ops can move a result by one step.
    check(
        *(
            by_onnxruntime(op.Cast(graph, to=onnx.TensorProto.FLOAT), ulps=0, slack=1)
            for graph in graphs
        )
    )


def test_fused_layers(check):
    attention = op.QAttention(
        codes("2? 5? 8")[0],
        weight("8 24", i8, -64, 64),
        weight("24"),
        2.0**-6,
        scales("24"),
        None,
        u8(60),
        np.zeros(24, i8),
        num_heads=2,
        **MICROSOFT,
    )
    matrices = weight("1 4 24", i8, -32, 32), weight("1 6 24", i8, -32, 32)
    coding = scales("1 24"), np.zeros((1, 24), i8)
    lstm = op.DynamicQuantizeLSTM(
        data("3? 2? 4"), *matrices, *[None] * 5, *coding * 2, hidden_size=6, **MICROSOFT
    )
    # onnxruntime also quantises the input and the state, at each step.
    check(attention, by_onnxruntime(lstm, tolerance=0.03))
