"""What only a GPU's kernels and its runtime can get wrong."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import plumb
import pytest
from graphs import (
    Leaf,
    data,
    f16,
    f64,
    given,
    i8,
    i16,
    i32,
    i64,
    onnx_type,
    op,
    u8,
    weight,
)
from judges import by_f32, by_reference

pytestmark = pytest.mark.gpu_only


def test_more_workgroups_than_one_row_holds(check):
    check(op.Neg(data("4194433?")))


def test_more_arguments_than_push_constants_hold(check):
    check(op.Sum(*(data("3? 5", seed=seed) for seed in range(40))))


def test_products_with_ragged_tiles_and_shared_depths(check):
    check(
        op.MatMul(data("1? 1030?"), weight("1030 9")),
        op.Relu(op.MatMul(data("2 70? 36"), data("2 36 132?"))),
        op.Conv(data("1 12 9? 7?"), weight("20 12 3 3"), weight("20"), pads=[1] * 4),
        by_f32(op.MatMul(data("37? 200", f16), weight("200 40", f16)), f16),
    )


def test_rows_for_every_size_of_team(check):
    check(
        op.Softmax(data("3? 5000?")),
        op.ReduceMax(data("700? 3"), [1]),
        op.ReduceSum(data("333? 6", f64), [0]),
        op.ArgMax(data("2? 1027?"), axis=1),
    )


def test_indices_beyond_32_bits(check):
    far = [2**32 + 1, 2**63 - 1]
    x = data("6? 4")
    check(
        *(op.Slice(x, [1], Leaf(i64([end]), [1])) for end in far),
        op.Range(Leaf(np.array(2**40), []), i64(2**40 + 5), i64(2)),
    )


def test_comparisons_of_widened_integers(check):
    def compare(narrow, wide):
        x = op.Cast(given([-7, -1, 0, 5], narrow), to=onnx_type(wide))
        return by_reference(op.Xor(op.Less(x, wide(0)), op.Greater(x, wide(-3))))

    pairs = [(i8, i16), (i8, i32), (i16, i32), (i8, i64), (i32, i64)]
    check(*(compare(*pair) for pair in pairs))


def test_a_long_loop_is_never_cut_short(compile_graphs):
    size = 17_000_001
    x = Leaf(np.ones(size, u8), ["n"])
    x.array[-300] = 9
    artifact, feeds = compile_graphs(op.ReduceMax(x, keepdims=0, name="long"))
    try:
        (result,) = plumb.load(artifact).run(feeds).values()
    except plumb.Error as error:
        assert re.search("'long' loops .* 'llvmpipe", str(error))
    else:
        assert result == 9


def test_inputs_that_share_memory(compile_graphs):
    graphs = op.Neg(data("3?")), op.Abs(data("900?"))
    artifact, feeds = compile_graphs(*graphs)
    whole = np.arange(900, dtype=np.float32)
    inputs = dict(zip(feeds, (whole[:3], whole), strict=True))
    results = list(plumb.load(artifact).run(inputs).values())
    np.testing.assert_equal(results, [-whole[:3], whole])


def test_replays_see_new_inputs_from_any_thread(compile_graphs):
    x = data("8? 8?")
    artifact, feeds = compile_graphs(op.MatMul(op.Add(x, x), op.Neg(x)))
    model = plumb.load(artifact)
    is_open = model.inputs[0].shape != (8, 8)

    def run(seed):
        side = 8 + 30 * (seed % 3) * is_open
        array = np.full((side, side), seed, np.float32)
        (result,) = model.run(dict.fromkeys(feeds, array)).values()
        np.testing.assert_equal(result, -2 * array @ array)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run, range(12)))
