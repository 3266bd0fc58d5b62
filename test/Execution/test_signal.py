"""Fourier transforms, against NumPy's."""

import numpy as np
from graphs import data, f16, f32, f64, given, i64, op
from judges import Case, by_reference


def test_lengths(check, extents):
    # One matrix, two and three factors, and a prime beyond any matrix.
    lengths = ["1", "12", "400", "4096", "263"] if extents == "fixed" else ["263?"]
    check(*(by_reference(op.DFT(data(f"3? {length} 2"))) for length in lengths))


def test_variants(check):
    check(
        by_reference(op.DFT(data("10 3? 1", f64), None, 0, onesided=1)),
        by_reference(op.DFT(data("2? 7 2"), 9, inverse=1)),
        by_reference(op.DFT(data("2? 6 2"), inverse=1, onesided=1)),
        by_reference(op.DFT(data("2? 9 1", f16), 5)),
        Case(op.DFT(data("0? 8 1")), np.zeros((0, 8, 2), f32)),
        op.STFT(data("2? 131? 1"), 7, data("20")),
        op.STFT(data("1 40? 2"), op.Squeeze(given([9], i64), [0]), None, 8, onesided=0),
        op.MelWeightMatrix(20, 256, 16000, 20.0, 7600.0),
    )
