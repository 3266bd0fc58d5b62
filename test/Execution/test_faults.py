"""A fault at run time is an error that names its node, and harms nothing."""

import numpy as np
import plumb
import pytest
from graphs import Leaf, data, given, i8, i32, i64, op, u8


def expect_fault(artifact, feeds, changes, message):
    """`changes` replaces inputs by their position."""
    model = plumb.load(artifact, threads=2)
    before = model.run(feeds)
    names = list(feeds)
    with pytest.raises(plumb.Error, match=message):
        model.run(feeds | {names[at]: array for at, array in changes.items()})
    np.testing.assert_equal(model.run(feeds), before)


def test_index_out_of_range(compile_graphs):
    lookup = op.Gather(data("5? 3"), given([0, 4, -5], i64), name="lookup")
    artifact, feeds = compile_graphs(op.Relu(lookup))
    for index in (5, -6, 2**40, -(2**63)):
        expect_fault(artifact, feeds, {1: i64([0, index, 1])}, "lookup")


def test_division_by_zero(compile_graphs):
    a, b = given([7, 8, 9], i32), given([1, 2, 3], i32)
    artifact, feeds = compile_graphs(op.Div(a, b, name="share"))
    expect_fault(artifact, feeds, {1: i32([1, 2, 0])}, "share.*zero")


def test_extents_that_do_not_fit(compile_graphs, extents):
    def ones(*shape):
        return np.ones(shape, np.float32)

    lhs, rhs = Leaf(ones(2, 3), [2, "k"]), Leaf(ones(3, 4), ["l", 4])
    artifact, feeds = compile_graphs(
        op.MatMul(lhs, rhs, name="product"),
        op.MaxPool(data("1 1 9?"), kernel_shape=[4], name="pool"),
        op.Reshape(data("6?"), [-1, 3], name="fold"),
    )
    for at, array, node in [
        (1, ones(5, 4), "product"),
        (2, ones(1, 1, 2), "pool"),
        (3, ones(7), "fold"),
    ]:
        # A fixed extent is checked on the input itself.
        culprit = node if extents == "open" else list(feeds)[at]
        expect_fault(artifact, feeds, {at: array}, culprit)


def test_sequence_length_out_of_range(compile_graphs):
    weights, lengths = data("1 2 2"), given([1, 3], i32)
    rnn = op.RNN(data("3? 2? 2"), weights, weights, None, lengths, name="rnn")
    artifact, feeds = compile_graphs(rnn)
    for length in (-1, 4):
        expect_fault(artifact, feeds, {2: i32([1, length])}, "rnn.*length")


def expect_faults(compile_graphs, *cases):
    """Each case is a graph with a node named `bad`, an input, and values for it."""
    for number, (graph, _, _) in enumerate(cases):
        node = graph if graph.attributes.get("name") else graph.operands[0]
        node.attributes["name"] = f"bad{number}"
    artifact, feeds = compile_graphs(*(graph for graph, _, _ in cases))
    positions = {id(array): at for at, array in enumerate(feeds.values())}
    for number, (_, leaf, all_values) in enumerate(cases):
        for values in all_values:
            changes = {positions[id(leaf.array)]: np.array(values, leaf.array.dtype)}
            expect_fault(artifact, feeds, changes, f"'bad{number}'")


def faulty(kind, *operands, values, at=-1, total=False, **attributes):
    """A case whose operand `at` takes `values`. A `total` hides the result's size."""
    graph = getattr(op, kind)(*operands, name="bad", **attributes)
    return op.ReduceSum(graph, keepdims=0) if total else graph, operands[at], values


def fixed(values, dtype=i64):
    array = np.array(values, dtype)
    return Leaf(array, list(array.shape))


@pytest.mark.host_only
def test_each_kind_of_index(compile_graphs):
    x, far = data("3? 2"), [3, -4, 2**63 - 1, -(2**63)]
    scores = data("1? 3")
    expect_faults(
        compile_graphs,
        faulty("GatherElements", x, fixed([[0, 1]]), values=[[[0, i]] for i in far]),
        faulty("GatherND", x, fixed([[2, 1]]), values=[[[0, 2]], [[3, -2]], [[-4, 1]]]),
        faulty("Gather", x, fixed(1, i32), values=[3, -(2**31)], total=True),
        faulty("NegativeLogLikelihoodLoss", scores, fixed([1]), values=[[3], [-4]]),
    )


@pytest.mark.host_only
def test_each_kind_of_division(compile_graphs):
    expect_faults(
        compile_graphs,
        faulty("Mod", given([7, 8], i64), given([2, 3], i64), values=[[1, 0]]),
        faulty("Mod", given([7, 8], i8), given([2, 3], i8), values=[[0, 1]], fmod=1),
        faulty("Div", u8([7, 8]), fixed(1, u8), values=[0]),
    )


@pytest.mark.parametrize("dtype", [i8, i32, i64])
@pytest.mark.host_only
def test_the_quotient_that_overflows_wraps(compile_graphs, dtype):
    least = np.iinfo(dtype).min
    a, b = given([least] * 19, dtype), given([-1] * 19, dtype)
    graphs = op.Div(a, b), op.Div(a, dtype(-1)), op.Mod(a, b), op.Mod(a, b, fmod=1)
    artifact, feeds = compile_graphs(*graphs)
    results = plumb.load(artifact).run(feeds).values()
    assert [set(each) for each in results] == [{least}, {least}, {0}, {0}]


@pytest.mark.host_only
def test_sizes_from_data(compile_graphs):
    x, image = data("2? 3"), data("1 1 2? 3")
    # The product of the last pair is 2^65 + 6, which wraps around to 6.
    absurd = [[-2, 3], [2**62, 1], [2**40, 2**40], [467443687, 78926059274]]
    too_large = [2**38, 3]
    expect_faults(
        compile_graphs,
        faulty("Reshape", x, fixed([3, 2]), values=[*absurd, [4, -1]], total=True),
        faulty("Expand", data("1 1"), fixed([2, 3]), values=absurd, total=True),
        faulty("Expand", data("1 3"), fixed([2, 3]), values=[too_large]),
        faulty("ConstantOfShape", fixed([2, 3]), values=[*absurd, too_large]),
        faulty("Tile", x, fixed([2, 3]), values=absurd, total=True),
        faulty("Pad", x, fixed([0] * 4), values=[[-3, 0, 0, 0], [2**40] * 4]),
        faulty("Pad", x, fixed([0] * 4), values=[[0, 2**62, 0, 2**62]], mode="edge"),
        faulty(
            "Resize",
            image,
            None,
            None,
            fixed([1, 1, 4, 4]),
            values=[[1, 1, *sizes] for sizes in absurd],
            total=True,
        ),
        faulty("OneHot", [0, 1], fixed(3), [0.0, 1.0], at=1, values=[-1, 2**62]),
        faulty("Split", x, fixed([2]), values=[[3], [-1]]),
    )


def test_indices_of_scatters_and_regions(compile_graphs):
    x, corners = data("2 1 3 3"), data("1 4", low=0)
    artifact, feeds = compile_graphs(
        op.ScatterElements(data("2 3"), given([[0]], i64), data("1 1"), name="spread"),
        op.ReverseSequence(data("3 1"), given([2], i64), name="turn"),
        op.RoiAlign(x, corners, given([1], i64), name="align"),
        op.MaxUnpool(
            data("1 1 1"), given([[[0]]], i64), kernel_shape=[2], name="unpool"
        ),
    )
    for at, array, node in [
        (1, i64([[2]]), "spread"),
        (1, i64([[-3]]), "spread"),
        (4, i64([4]), "turn"),
        (6, np.float32([[0, 0, np.nan, np.inf]]), "align"),
        (7, i64([2]), "align"),
        (7, i64([-1]), "align"),
        (9, i64([[[2]]]), "unpool"),
    ]:
        expect_fault(artifact, feeds, {at: array}, node)
