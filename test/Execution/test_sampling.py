"""Reading and writing images at computed positions."""

import numpy as np
from graphs import data, each_output, f16, f32, given, i64, op, u8, weight
from judges import Case, by_f32, by_onnxruntime, by_reference


def test_grid_sample(check):
    x, grid = data("2? 3 5? 7?"), data("2? 4? 3? 2", low=-2.5, high=2.5)
    check(
        op.GridSample(x, grid),
        op.GridSample(x, grid, mode="nearest", padding_mode="reflection"),
        op.GridSample(x, grid, mode="cubic", padding_mode="border"),
        op.GridSample(
            x, grid, mode="cubic", padding_mode="reflection", align_corners=1
        ),
        op.GridSample(data("1 2 3 1? 4"), data("1 2 3 2 3"), padding_mode="border"),
        by_f32(op.GridSample(data("1 2 5 4", f16), data("1 3 3 2", f16)), f16),
        Case(op.GridSample(x, data("2? 0? 3 2")), np.zeros((2, 3, 0, 3), f32)),
        Case(
            op.GridSample(data("1 1 2 2"), given([[[[np.nan, 0], [1e30, 0]]]])),
            np.zeros((1, 1, 1, 2), f32),
        ),
    )


def test_regions(check, monkeypatch):
    # onnxruntime lacks the RoiAlign of opset 22, which only adds a type.
    monkeypatch.setattr("graphs.OPSET", 21)
    x, owners = data("2? 3 9? 11?"), given([1, 0, 1, 0], i64)
    corners = [[0, 0, 10, 8], [-3, 2.5, 7.2, 30], [4, 4, 4, 4], [30, 1, 40, 5]]
    boxes, bins = given(corners), {"output_height": 2, "output_width": 3}
    owned = given([[index % 2, *box] for index, box in enumerate(corners)])
    check(
        op.RoiAlign(x, boxes, owners, **bins),
        op.RoiAlign(
            x,
            boxes,
            owners,
            mode="max",
            sampling_ratio=2,
            spatial_scale=0.5,
            coordinate_transformation_mode="output_half_pixel",
            **bins,
        ),
        Case(
            op.RoiAlign(x, data("0? 4"), data("0?", i64)), np.zeros((0, 3, 1, 1), f32)
        ),
        op.MaxRoiPool(x, owned, pooled_shape=[2, 3], spatial_scale=0.75),
    )


def test_windows_as_indices(check):
    ties = op.Round(data("2? 3 7? 9?", low=-2, high=2))
    halves = {"kernel_shape": [2, 2], "strides": [2, 2]}
    peaks, places = each_output(op.MaxPool(data("2? 3 7? 9?"), **halves), 2)
    spread = {"dilations": [2, 1], "pads": [1, 0, 2, 1], "strides": [1, 2]}
    check(
        op.MaxPool(ties, kernel_shape=[3, 2], ceil_mode=1, output=(1, 2), **spread),
        op.MaxPool(
            data("1 2 3? 4 5"), kernel_shape=[2, 2, 3], storage_order=1, output=(1, 2)
        ),
        op.MaxUnpool(peaks, places, [2, 3, 7, 9], **halves),
        op.MaxUnpool(data("1 1 2?"), given([[[1, 2]]], i64), kernel_shape=[2]),
        op.Col2Im(data("2? 12 12?"), [5, 6], [3, 2], **spread),
        by_reference(
            op.DeformConv(
                data("1? 4 5? 6?"),
                weight("6 2 3 2"),
                data("1? 24 4? 3?", low=-2, high=2),
                weight("6"),
                data("1? 12 4? 3?"),
                group=2,
                offset_group=2,
                **spread,
            )
        ),
    )


def test_resize_by_gathers(check):
    x, scales = data("1 2 9? 11?"), given([1, 1, 0.6, 1.7])
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "axes": [3, 2]}
    check(
        op.Resize(x, None, scales),
        op.Resize(x, None, scales, mode="cubic", exclude_outside=1),
        op.Resize(x, None, [1.0, 1.0, 1.0, 0.8765432], mode="linear"),
        op.Resize(
            x,
            None,
            None,
            given([5, 20], i64),
            axes=[2, 3],
            keep_aspect_ratio_policy="not_larger",
        ),
        by_reference(op.Resize(x, None, scales, mode="linear", antialias=1)),
        by_reference(op.Resize(x, None, None, [1, 2, 2, 4], mode="cubic", antialias=1)),
        by_onnxruntime(
            op.Resize(
                x,
                given([0.3, -0.21, 1.3, 0.9]),
                None,
                [6, 5],
                mode="linear",
                extrapolation_value=7.0,
                **crop,
            )
        ),
        by_reference(op.Resize(data("5? 6?", u8), None, None, [10, 6], mode="cubic")),
    )
