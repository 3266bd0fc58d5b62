"""A fault at run time is an error that names its node, and harms nothing."""

import numpy as np
import plumb
import pytest
from graphs import Leaf, data, given, i32, i64, op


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
