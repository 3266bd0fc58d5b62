"""Sorting, searching, scattering and determinants."""

import numpy as np
from graphs import data, each_output, f16, f32, f64, given, i32, i64, op, u8
from judges import Case, by_formula, by_reference


def test_sorting_and_searching(check):
    ties = data("9? 4? 2", i64, low=0, high=2)
    check(
        *each_output(op.TopK(data("5? 19? 3", i32, low=0, high=4), [4], axis=1), 2),
        op.TopK(data("3? 7?"), given([3], i64), largest=0, output=(0, 2)),
        op.TopK(data("3? 7?"), [0], output=(1, 2)),
        op.NonZero(ties),
        op.NonZero(data("0? 3")),
        op.Compress(data("5? 3"), data("4?", bool), axis=0),
        op.Compress(data("5? 3"), data("9?", bool)),
        *each_output(op.Unique(data("7? 5?", i64, low=-3, high=9), sorted=0), 4),
        *each_output(op.Unique(data("19? 3?", i64, low=0, high=2), axis=0), 4),
        Case(op.Unique(data("0?")), np.zeros(0, f32)),
    )


def test_non_max_suppression(check):
    boxes, scores = data("2? 21? 4", low=0), data("2? 3? 21?")
    check(
        op.NonMaxSuppression(boxes, scores, [2**63 - 1], [0.2]),
        op.NonMaxSuppression(
            boxes, scores, given([3], i64), [0.3], [0.5], center_point_box=1
        ),
        op.NonMaxSuppression(boxes, scores),
        op.NonMaxSuppression(data("1 0? 4"), data("1 2 0?"), [5]),
    )


def test_scattering(check):
    x, places = data("5? 7?"), data("4? 3?", i64, low=-5, high=5)
    points = data("9? 2", i64, low=-5, high=5)
    check(
        op.ScatterElements(x, places, data("4? 3?"), axis=-1),
        op.ScatterElements(x, places, data("4? 3?"), reduction="add"),
        op.ScatterElements(x, data("0? 3?", i32), data("0? 3?")),
        op.ScatterND(data("5? 7? 3"), points, data("9? 3"), reduction="max"),
        op.ScatterND(data("5? 7?", i32), points, data("9?", i32), reduction="mul"),
        op.ReverseSequence(data("5? 3? 2"), given([5, 1, 3], i64)),
        op.ReverseSequence(
            data("3? 5?", u8), given([2, 5, 4], i64), batch_axis=0, time_axis=1
        ),
    )


def test_determinants(check):
    singular_or_swapped = given([[[0, 1], [1, 0]], [[0, 1], [0, 2]]])
    check(
        op.Det(data("2? 3 7? 7?")),
        op.Det(data("1? 1?")),
        op.Det(singular_or_swapped),
        by_reference(op.Det(data("19? 19?", f64))),
        by_formula(op.Det(data("3 3", f16)), np.linalg.det),
        Case(op.Det(data("2? 0? 0?")), np.ones(2, f32)),
    )


def test_bounds_that_only_a_run_knows(check):
    def scalar(value, dtype):
        return op.Squeeze(given([value], dtype), [0])

    def sliced(*bounds):
        starts, ends, steps = (op.Reshape(given(b, i64), [2]) for b in bounds)
        return op.Slice(data("5? 9?"), starts, ends, None, steps)

    check(
        sliced([1, -2], [2**63 - 1, -(2**63)], [2, -3]),
        sliced([-99, 3], [-99, 1], [-1, 1]),
        op.Range(*(scalar(value, f32) for value in (0.5, 3, 0.75))),
        op.Range(*(scalar(value, i32) for value in (9, -2, -4))),
        op.Range(*(scalar(value, i64) for value in (9, 2, 1))),
        op.Hardmax(data("3? 0?")),
    )
