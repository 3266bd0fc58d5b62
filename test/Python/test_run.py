"""How arrays go into a run and come out of it."""

import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import plumb
import pytest

X = np.arange(12, dtype=np.float32).reshape(4, 3)
TYPES = {
    "bool": np.bool_,
    "int8": np.int8,
    "uint16": np.uint16,
    "int64": np.longlong,
    "uint64": np.uint64,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "double": np.float64,
}
LAYOUTS = {
    "strided": X[::-2],
    "column-major": np.asfortranarray(X),
    "broadcast": np.broadcast_to(X[1], (5, 3)),
    "swapped": X.astype(">f4"),
    "read-only": np.frombuffer(X.tobytes(), np.float32).reshape(4, 3),
    "misaligned": np.frombuffer(b"." + X.tobytes(), "f4", offset=1).reshape(4, 3),
    "empty": X[:0],
}


@pytest.fixture
def doubler(scale):
    return plumb.compile(scale, bind={"gain": 2}, threads=2)


@pytest.mark.parametrize("name", TYPES)
def test_element_types(write_model, name):
    path = write_model(f"({name}[4, 3] x) => ({name}[3, 4] y) {{ y = Transpose(x) }}")
    x = X.astype(TYPES[name])
    y = plumb.compile(path).run({"x": x})["y"]
    assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, (3, 4), x.T.tobytes())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(doubler, layout):
    x = LAYOUTS[layout]
    np.testing.assert_array_equal(doubler.run({"x": x})["y"], x * 2, strict=True)


@pytest.mark.parametrize("x", [np.float32(3), np.array(3, np.float32)])
def test_scalars(write_model, x):
    model = plumb.compile(write_model("(float x) => (float y) { y = Neg(x) }"))
    np.testing.assert_array_equal(model.run({"x": x})["y"], -x, strict=True)


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ({"x": X.astype(np.float64)}, plumb.ModelError, "element type differs"),
        ({"x": X.astype(np.complex64)}, plumb.ModelError, "dtype complex64"),
        ({"x": None}, plumb.ModelError, "input 'x' has the dtype object"),
        ({"x": X.T}, plumb.ModelError, "axis 1 is 4 instead of 3"),
        ({"z": X}, plumb.ModelError, "no input 'z'"),
        ({}, plumb.ModelError, "input 'x' .* is missing"),
        ({0: X}, plumb.UsageError, "a name must be a str"),
        ([X], plumb.UsageError, "must be a mapping"),
    ],
)
def test_bad_inputs(doubler, inputs, error, message):
    with pytest.raises(error, match=message):
        doubler.run(inputs)


def test_numpy_copies_neither_inputs_nor_results(doubler):
    x = np.ones((1 << 18, 3), np.float32)
    tracemalloc.start()
    doubler.run({"x": x})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 10


def test_results_are_independent_of_the_model(scale):
    model = plumb.compile(scale, bind={"gain": 2})
    first, second = (model.run({"x": X})["y"] for _ in range(2))
    del model
    second[:] = 0
    np.testing.assert_array_equal(first, X * 2)


def test_threads_share_a_model(doubler):
    def is_right(seed):
        x = np.random.default_rng(seed).random((seed * 500, 3), np.float32)
        return np.array_equal(doubler.run({"x": x})["y"], x * 2)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_right, range(200)))


def test_loading_does_not_bring_in_llvm():
    script = "import plumb; print('libLLVM' in open('/proc/self/maps').read())"
    assert subprocess.check_output([sys.executable, "-c", script]) == b"False\n"
