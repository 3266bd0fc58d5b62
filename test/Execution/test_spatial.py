"""Convolutions, pools and resizes."""

from graphs import bf16, data, f16, f64, i8, op, u8, weight
from judges import by_f32, by_reference


def conv(x, w, **attributes):
    return op.Conv(data(x), weight(w), weight(w.split()[0]), **attributes)


def test_convolution(check):
    check(
        conv("2? 3 11? 13?", "5 3 3 3", pads=[1, 1, 1, 1]),
        conv("1 9 7? 9?", "19 9 3 2", pads=[4, 0, 1, 3], strides=[2, 3]),
        conv("1 40 13? 11?", "35 40 3 3", pads=[2, 2, 2, 2], dilations=[2, 1]),
        conv("1 130 7? 5?", "9 130 3 3", pads=[6, 4, 6, 4], dilations=[6, 4]),
        conv("1? 17 1? 2?", "8 17 1 1"),
        conv("2 8 23?", "1 8 5", auto_pad="SAME_LOWER", strides=[2]),
        conv("1 2 4? 5? 6?", "3 2 2 3 2", pads=[1, 0, 1, 0, 1, 1]),
        conv("0? 3 5 5", "4 3 3 3"),
        op.Conv(data("1 3 6? 7?"), data("4? 3 2 2")),
    )


def test_convolutions_with_enough_channels_for_winograd(check):
    check(
        op.Relu(conv("2? 64 13? 18?", "70 64 3 3", pads=[1, 1, 1, 1])),
        conv("1 96 37? 34?", "96 96 3 3", pads=[0, 1, 1, 0], strides=[2, 2]),
        conv("1 48 19? 20?", "48 48 5 5", pads=[2, 2, 2, 2]),
        conv("1 80 9? 30?", "80 80 1 3"),
        conv("1 80 201?", "80 80 4", pads=[3, 0]),
    )


def test_computed_scale_before_a_convolution(check):
    image = data("1 20 9? 11?")
    scale = op.Sigmoid(op.GlobalAveragePool(image))
    check(op.Conv(op.Mul(scale, image), weight("7 20 1 1")))


def test_grouped_convolution(check):
    check(
        conv("2? 16 6? 7?", "10 8 3 3", group=2, pads=[1, 1, 1, 1]),
        conv("1 19 9? 37?", "19 1 3 3", group=19, pads=[1, 1, 1, 1]),
        conv("1 8 9? 6?", "8 1 2 5", group=8, pads=[3, 7, 0, 2], strides=[1, 2]),
        conv("1 3 7? 8?", "6 1 3 3", group=3, dilations=[2, 2], pads=[1, 2, 1, 0]),
        op.Add(
            conv("1 8 4? 9", "8 1 1 3", group=8, pads=[1, 0, 1, 0]),
            op.Pad(data("1 8 4? 7"), [0, 0, 1, 0, 0, 0, 1, 0], 5.0),
        ),
        conv("1 5 3001?", "5 1 17", group=5, pads=[8, 8]),
        conv("1 1 5? 21?", "1 1 3 3", pads=[1, 1, 1, 1]),
    )


def test_transposed_convolution(check):
    def transposed(x, w, **attributes):
        return op.ConvTranspose(data(x), weight(w), **attributes)

    check(
        transposed("2? 9 4? 5?", "9 5 3 3", strides=[2, 2], pads=[1, 0, 1, 2]),
        transposed("1 4 7?", "4 3 2", strides=[3], output_padding=[2], group=2),
        transposed("1 3 3? 4?", "3 1 2 3", dilations=[2, 1], group=3),
        transposed("1 2 5?", "2 1 3", strides=[2], pads=[4, 3]),
    )


def test_pools(check):
    x = data("2? 11 8? 10?")
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 0, 1, 2]}
    check(
        op.MaxPool(x, **window),
        op.MaxPool(
            x, kernel_shape=[2, 3], dilations=[2, 2], strides=[3, 2], ceil_mode=1
        ),
        op.AveragePool(x, **window, ceil_mode=1),
        op.AveragePool(x, **window, ceil_mode=1, count_include_pad=1),
        op.AveragePool(data("1 1 50?"), kernel_shape=[19], auto_pad="SAME_UPPER"),
        op.LpPool(data("1 2 3? 4? 5?"), kernel_shape=[2, 2, 2]),
        op.MaxPool(data("1 3 5? 5?", i8), **window),
        op.MaxPool(data("1 33 4?", u8), kernel_shape=[3], pads=[1, 1]),
        op.GlobalAveragePool(x),
        op.GlobalMaxPool(x),
        op.LRN(x, size=3),
    )


def test_other_floats(check):
    def padded(dtype, w, **attributes):
        x = data("1 9 7?", dtype)
        return op.Conv(x, weight(w, dtype), pads=[1, 1], **attributes)

    check(
        by_f32(padded(f16, "5 9 3"), f16),
        by_f32(padded(bf16, "9 1 3", group=9), bf16),
        by_reference(padded(f64, "5 9 3")),
        by_f32(op.MaxPool(data("1 9 7?", bf16), kernel_shape=[2], pads=[1, 0]), bf16),
        by_f32(op.AveragePool(data("1 9 7?", f16), kernel_shape=[3]), f16),
    )


def test_resize(check):
    def resize(scales=None, sizes=None, align="half_pixel", **attributes):
        attributes["coordinate_transformation_mode"] = align
        scales, sizes = (
            each and [1, 3 if sizes else 1, *each] for each in (scales, sizes)
        )
        return op.Resize(data("1 3 5? 9?"), None, scales, sizes, **attributes)

    check(
        resize([2.0, 3.0], align="asymmetric", nearest_mode="floor"),
        resize(sizes=[7, 4], nearest_mode="round_prefer_ceil"),
        resize([1.5, 0.5], mode="linear"),
        resize(sizes=[1, 20], mode="linear", align="pytorch_half_pixel"),
        resize(sizes=[9, 5], mode="linear", align="align_corners"),
        resize([1.0, 1.75], mode="cubic", exclude_outside=1),
        resize([0.5, 0.75], mode="linear", align="align_corners"),
    )
