"""The fused float ops that onnxruntime's optimisers write."""

import numpy as np
import onnx
import onnxruntime
import plumb
import pytest
from graphs import build_model, data, each_output, f16, given, i32, i64, op, u8, weight
from judges import Case, by_f32, by_onnxruntime

# These ops are formulas over others, which are tested on every target.
pytestmark = pytest.mark.host_only


def fused(kind, *operands, **attributes):
    return getattr(op, kind)(*operands, domain="com.microsoft", **attributes)


def test_gelu_forms(check):
    x, bias = data("2? 3? 19", low=-4, high=4), weight("19")
    check(
        fused("Gelu", x),
        fused("BiasGelu", x, bias),
        fused("FastGelu", x),
        fused("FastGelu", x, bias),
        fused("QuickGelu", x),
        fused("QuickGelu", x, alpha=1.0),
    )


def test_normalizations(check):
    x, skip = data("2? 3? 20"), data("2? 3? 20", seed=1)
    gamma, beta, bias = (weight("20", seed=seed) for seed in range(3))
    full = fused("SkipLayerNormalization", x, skip, gamma, beta, bias, epsilon=0.1)
    simple = fused("SkipSimplifiedLayerNormalization", x, skip, gamma, bias)
    half = data("2? 3? 20", f16)
    check(
        *each_output(full, 4)[::3],
        *each_output(simple, 4)[::3],
        fused("SkipLayerNormalization", x, data("3? 20"), gamma),
        by_f32(fused("SkipLayerNormalization", half, half, weight("20", f16)), f16),
        op.SimplifiedLayerNormalization(x, gamma, epsilon=0.1),
    )


def test_ops_that_their_opset_lacks(tmp_path):
    x, factors = data("2 3 5 6"), {"alpha": 0.3, "beta": 2.0}
    graphs = [
        op.LayerNormalization(x, weight("6"), weight("6")),
        op.Affine(x, **factors),
        op.ParametricSoftplus(x, **factors),
        op.ScaledTanh(x, **factors),
        op.ThresholdedRelu(x, alpha=0.3),
        op.Scale(x, scale=3.0),
        op.ImageScaler(x, scale=0.5, bias=[1.0, 2.0, 3.0]),
        op.Crop(x, border=[1, 2, 3, 0]),
        op.Crop(x, border=[2, 1, 0, 0], scale=[3, 2]),
        op.DynamicSlice(x, [1, 0], [4, -2], [2, 3]),
        op.MeanVarianceNormalization(x),
        op.MeanVarianceNormalization(x, across_channels=1, normalize_variance=0),
    ]
    model, feeds = build_model(graphs)
    model.opset_import[0].version = 8
    onnx.save(model, tmp_path / "old.onnx")
    results = plumb.compile(tmp_path / "old.onnx").run(feeds).values()
    wanted = onnxruntime.InferenceSession(tmp_path / "old.onnx").run(None, feeds)
    for graph, result, expected in zip(graphs, results, wanted, strict=True):
        assert Case(graph, expected).find_fault(result) is None, graph


def test_embedding(check):
    tokens, segments = data("2? 3?", i32, 0, 9), data("2? 3?", i32, 0, 2)
    words, places, kinds = weight("9 8"), weight("5 8"), weight("2 8")
    affine = weight("8"), weight("8", seed=2)
    mask, positions = given([[1, 1, 0], [1, 1, 1]], i32), given([[4, 0, 2]], i32)
    kind = "EmbedLayerNormalization"
    bert = fused(kind, tokens, segments, words, places, kinds, *affine, mask)
    gpt = fused(kind, tokens, None, words, places, None, *affine, None, positions)
    codes = [
        weight(s, u8, seed=n) for n, s in enumerate(["9 8", "5 8", "2 8", "8", "8"])
    ]
    coding = [0.01, 0.02, 0.03, 0.04, 0.05], [u8(zero) for zero in range(126, 131)]
    quantized = fused(
        f"Q{kind}", tokens, segments, *codes, mask, *coding[0], *coding[1]
    )
    check(*each_output(bert, 3), *each_output(gpt, 3), *each_output(quantized, 2))


def test_fused_products(check):
    x, w, b = data("1? 3 6? 5"), weight("4 3 3 3"), weight("4")
    a, c = data("3? 5"), weight("4 5")
    cube = data("2 3? 4")

    def conv(activation, *parameters, addend=None):
        extra = {"activation_params": list(parameters)} if parameters else {}
        return fused("FusedConv", x, w, b, addend, activation=activation, **extra)

    def gemm(activation, **parameters):
        named = {f"activation_{name}": value for name, value in parameters.items()}
        return fused("FusedGemm", a, c, b, transB=1, activation=activation, **named)

    check(
        conv("Relu", addend=data("1? 4 4? 3")),
        conv("Clip", -0.5, 0.7),
        conv("HardSigmoid", 0.3, 0.4),
        conv("LeakyRelu", 0.2),
        *(gemm(name) for name in ("Tanh", "Sigmoid", "Softplus", "Softsign")),
        gemm("Elu", alpha=0.5),
        gemm("Selu", alpha=1.5, gamma=1.1),
        gemm("ThresholdedRelu", alpha=0.2),
        fused("FusedMatMul", a, c, transB=1, alpha=0.5),
        fused("FusedMatMul", cube, cube, transA=1),
        fused("FusedMatMul", cube, cube, transBatchA=1, transBatchB=1, transB=1),
        fused("FusedMatMul", data("5"), c, transA=1, transB=1),
    )


def test_attention(check):
    x, w, b = data("2? 3? 6"), weight("6 24"), weight("24")
    past = data("2 2? 2 4? 4")

    def attend(*operands, **attributes):
        return fused("Attention", x, w, b, *operands, num_heads=2, **attributes)

    mask = given([[1] * 7, [0, 0] + [1] * 5], i32)
    check(
        attend(qkv_hidden_sizes=[6, 6, 12], scale=0.3),
        attend(given([3, 2], i32), None, data("1 2 3? 3?")),
        attend(given([3, 2, 1, 0], i32), mask_filter_value=-1.0),
        attend(data("2? 3? 3?", i32, 0, 2), mask_filter_value=-3.0),
        *each_output(attend(mask, past, unidirectional=1), 2),
    )


def test_multi_head_attention(check):
    q, k, v = data("2? 3? 8"), data("2? 5? 8"), data("2? 5? 12")
    own = [data("2? 3? 8", seed=seed) for seed in range(3)]
    cache = [data("2? 2 4? 4", seed=seed) for seed in range(2)]

    def attend(*operands, **attributes):
        return fused("MultiHeadAttention", *operands, num_heads=2, **attributes)

    step = attend(*own, weight("24"), None, None, *cache, unidirectional=1)
    packed = op.Concat(*(op.Reshape(x, [0, 0, 2, 1, 4]) for x in own), axis=3)
    # onnxruntime takes packed heads only on a GPU.
    unpacked = by_onnxruntime(attend(*own))
    unpacked.graph = attend(packed)
    check(
        attend(q, k, v, weight("28"), given([5, 2], i32), data("2? 1 3? 5?")),
        attend(q, *cache, weight("24")),
        attend(data("2? 1? 8"), k, v, unidirectional=1),
        *each_output(step, 3),
        unpacked,
    )


ANGLES = weight("12 8"), weight("12 8", seed=2)


def test_rotary_embedding(check):
    def rotate(x, positions, **attributes):
        return fused("RotaryEmbedding", x, positions, *ANGLES, **attributes)

    positions = data("2? 3?", i64, 0, 12)
    check(
        rotate(data("2? 3? 32"), positions),
        rotate(data("2? 2 3? 16"), given([4], i64), interleaved=1),
        rotate(data("2? 3? 48"), positions, num_heads=2, rotary_embedding_dim=16),
    )


def grouped(batch, length, room, totals, *more, packed=False, **attributes):
    shape = f"{batch}? {length}?"
    own = [data(f"{shape} {width}", seed=i) for i, width in enumerate((64, 32, 32))]
    cache = [data(f"{batch}? 2 {room}? 16", seed=seed) for seed in range(2)]
    operands = (
        *([op.Concat(*own, axis=2), None, None] if packed else own),
        *cache,
        given(np.array(totals) - 1, i32),
        given([max(totals)], i32),
    )
    attributes |= {"num_heads": 4, "kv_num_heads": 2}
    return each_output(fused("GroupQueryAttention", *operands, *more, **attributes), 3)


def test_group_query_attention(check):
    bias, sink = data("1 1 3? 8?"), weight("4")
    check(
        *grouped(2, 3, 0, [3, 3], *ANGLES, do_rotary=1),
        *grouped(2, 1, 9, [7, 4], *ANGLES, do_rotary=1, rotary_interleaved=1),
        grouped(1, 3, 5, [8], packed=True, local_window_size=2, softcap=0.5)[0],
        grouped(1, 3, 5, [8], None, None, None, bias, sink, scale=0.5)[0],
        grouped(1, 3, 5, [8], smooth_softmax=1)[0],
    )


def test_lengths_beyond_the_cache(compile_graphs):
    artifact, feeds = compile_graphs(grouped(1, 1, 5, [6], name="step")[0])
    lengths = list(feeds)[-2]
    for length in (6, -1, 2**31 - 1):
        with pytest.raises(plumb.Error, match=r"step.*seqlens_k"):
            plumb.load(artifact).run(feeds | {lengths: i32([length])})
