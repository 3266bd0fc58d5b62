"""Floats of 8 and 4 bits, integers of 4 and 2, and rounding once."""

import subprocess
from pathlib import Path

import graphs
import ml_dtypes
import numpy as np
import onnx
import pytest
from graphs import Leaf, bf16, build_model, f16, f32, f64, given, i32, onnx_type, op
from judges import Case

PLUMB = Path(__file__).parents[2] / "build/bin/plumb"
FLOATS = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
    ml_dtypes.float4_e2m1fn,
]
POWERS = ml_dtypes.float8_e8m0fnu
INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]


@pytest.fixture(autouse=True)
def opset_with_all_types(monkeypatch):
    monkeypatch.setattr(graphs, "OPSET", 25)


def every_value(dtype):
    limits = ml_dtypes.iinfo if dtype in INTEGERS else ml_dtypes.finfo
    return np.arange(1 << limits(dtype).bits, dtype=np.uint8).view(dtype)


def cast(x, dtype, **attributes):
    return op.Cast(x, to=onnx_type(dtype), **attributes)


def exactly(graph, expected):
    """Compares in `f32`, which holds every value of the smaller types."""
    return Case(cast(graph, f32), np.asarray(expected).astype(f32), ulps=0)


def boundaries(dtype):
    """Each value of `dtype`, each half between two, and their neighbours."""
    values = every_value(dtype).astype(f32)
    values = np.unique(values[np.isfinite(values)])
    beyond = 2 * values[-1] - values[-2]
    values = np.concatenate([[-beyond], values, [beyond]])
    x = np.concatenate([values, (values[1:] + values[:-1]) / 2])
    special = [-0.0, np.inf, -np.inf, 1e30] + [np.nan] * (dtype in FLOATS[:4])
    near = [np.nextafter(x, f32(side)) for side in (-np.inf, np.inf)]
    return np.concatenate([x, *near, f32(special)])


def test_every_code_is_decoded(check):
    cases = []
    for dtype in [*FLOATS, POWERS, *INTEGERS]:
        values = every_value(dtype)
        # The odd length leaves the last byte of a packed constant half empty.
        weights = np.resize(values, 301)
        cases += [
            exactly(given(values, dtype), values),
            exactly(Leaf(weights), weights),
        ]
        cases.append(exactly(Leaf(values[1:4]), values[1:4]))
    check(*cases)


def test_floats_round_to_even_and_saturate(check):
    cases = []
    for dtype in FLOATS:
        x, top = boundaries(dtype), float(ml_dtypes.finfo(dtype).max)
        saturated = np.clip(x, -top, top).astype(dtype)
        cases.append(exactly(cast(given(x), dtype), saturated))
        cases.append(exactly(cast(given(x), dtype, saturate=0), x.astype(dtype)))
    check(*cases)


def test_powers_of_two(check):
    low, high, nan = 2.0**-127, 2.0**127, np.nan
    x = given([1, 1.25, 1.5, 0, low, 1.25 * low, 1.5 * high, np.inf, nan])
    rows = [
        ("up", 1, [1, 2, 2, low, low, 2 * low, high, high, nan]),
        ("down", 1, [1, 1, 1, low, low, low, high, high, nan]),
        ("nearest", 0, [1, 1, 2, nan, low, low, nan, nan, nan]),
    ]
    check(
        *(
            exactly(cast(x, POWERS, round_mode=mode, saturate=saturate), expected)
            for mode, saturate, expected in rows
        )
    )


def test_integers_wrap(check):
    x = np.arange(-20, 21)
    check(
        *(
            Case(cast(given(x, source), dtype), x.astype(dtype))
            for dtype in INTEGERS
            for source in (f32, i32)
        )
    )


def test_doubles_round_once(check):
    cases = []
    for dtype in (f16, bf16, FLOATS[0]):
        step = float(ml_dtypes.finfo(dtype).eps)
        x = [1 + step / 2 + 2.0**-40, 1 + 1.5 * step - 2.0**-40, 1 + step / 2, 1e-300]
        expected = [1 + step, 1 + step, 1, 0]
        cases.append(exactly(cast(given(x, f64), dtype), expected))
    check(*cases)


def test_movement(check):
    cases = []
    for dtype in (FLOATS[0], FLOATS[-1], ml_dtypes.int4, ml_dtypes.uint2):
        x = np.resize(every_value(dtype)[:15], (5, 7))
        moved = op.Pad(op.Transpose(given(x, dtype)), [1, 0, 0, 2])
        expected = np.pad(x.astype(f32).T, [(1, 0), (0, 2)])
        cases.append(exactly(op.Reshape(moved, [-1]), expected.ravel()))
    check(*cases)


def test_the_command_takes_bare_bytes_for_the_models_type(tmp_path):
    x = given([-2, 0.5, 3], ml_dtypes.float8_e5m2)
    model, feeds = build_model([cast(x, ml_dtypes.int4)])
    expected = np.array([-2, 0, 3]).astype(ml_dtypes.int4)
    onnx.save(model, tmp_path / "m.onnx")
    np.savez(tmp_path / "in.npz", **feeds)
    np.save(tmp_path / "y.npy", expected)

    def run(*flags):
        command = [PLUMB, "run", "m.onnx", "--inputs=in.npz", *flags]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    assert "i4[3] = [-2, 0, 3]" in run()
    assert "results match" in run("--expect=y.npy", "-o", "out.npy")
    assert np.load(tmp_path / "out.npy").tobytes() == expected.tobytes()
