"""The runtime reads what NumPy writes, and NumPy reads what it writes."""

import io
import struct
import subprocess
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

COPY = Path(__file__).parents[2] / "build/test/Runtime/copy-tensors"
CODES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SHAPES = [(), (0,), (5,), (2, 0, 3), (2, 3, 4), (1, 300, 1, 70)]


def run_copy(path):
    return subprocess.run([COPY, path, "/dev/stdout"], capture_output=True)


def copied(path):
    done = run_copy(path)
    assert done.returncode == 0, done.stderr
    return np.load(io.BytesIO(done.stdout))


def refusal(path):
    done = run_copy(path)
    assert (done.returncode, done.stdout) == (1, b"")
    assert path.name in done.stderr.decode()
    return done.stderr.decode()


def assert_same(actual, expected):
    native = expected.astype(expected.dtype.newbyteorder("="))
    np.testing.assert_array_equal(actual, native, strict=True)


def npy_bytes(header, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


def header_of(shape, descr="'<f4'"):
    return f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_every_type_shape_and_order(tmp_path, save):
    random = np.random.default_rng(0)
    arrays = {
        f"größe/{endian}{code}{shape}:{order}": np.array(
            random.integers(0, 100, shape), endian + code, order=order
        )
        for code in CODES
        for shape in SHAPES
        for endian in "<>"
        for order in "CF"
    }
    save(tmp_path / "in.npz", **arrays)
    result = copied(tmp_path / "in.npz")
    assert list(result) == list(arrays)
    for name, array in arrays.items():
        assert_same(result[name], array)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(tmp_path, version):
    array = np.arange(6.0).reshape(2, 3)
    with open(tmp_path / "in.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    assert_same(copied(tmp_path / "in.npy"), array)


def test_bfloat16(tmp_path):
    array = np.array([1.5, -3], ml_dtypes.bfloat16)
    np.save(tmp_path / "in.npy", array)
    assert copied(tmp_path / "in.npy").view(array.dtype).tolist() == [1.5, -3]


def test_any_nonzero_byte_is_true(tmp_path):
    np.save(tmp_path / "in.npy", np.array([0, 1, 200], np.uint8).view(bool))
    assert copied(tmp_path / "in.npy").view(np.uint8).tolist() == [0, 1, 1]


def test_empty_archive(tmp_path):
    np.savez(tmp_path / "in.npz")
    assert list(copied(tmp_path / "in.npz")) == []


def test_zip64_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez(tmp_path / "in.npz", a=np.arange(3), b=np.arange(4))
    assert b"PK\6\6" in (tmp_path / "in.npz").read_bytes()
    assert_same(copied(tmp_path / "in.npz")["b"], np.arange(4))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([None]), "array of Python objects"),
        (np.array(["text"]), "element type '<U4'"),
        (np.array([1j]), "element type '<c16'"),
        (np.zeros(1, [("a", "f4")]), "structured array"),
    ],
)
def test_other_types_are_named(tmp_path, array, message):
    np.savez(tmp_path / "in.npz", odd=array)
    said = refusal(tmp_path / "in.npz")
    assert "'odd'" in said
    assert message in said


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"\1\2", "not in NumPy's .npy format"),
        (b"\x93NUMPY\1\0\x40\0{", "ends inside its header"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "header is too long"),
        (b"\x93NUMPY\x09\0\0\0", "version 9"),
        (npy_bytes("{'descr': '<f4'}"), "malformed"),
        (npy_bytes("{'descr"), "malformed"),
        (npy_bytes(header_of((10**30,))), "malformed"),
        (npy_bytes(header_of((2,)), bytes(4)), "promises f32[2], but it has 4 bytes"),
        (npy_bytes(header_of((1,)), bytes(8)), "promises f32[1], but it has 8 bytes"),
        (npy_bytes(header_of((-1,))), "promises f32[-1]"),
        (npy_bytes(header_of((2**62, 4))), "but it has 0 bytes"),
    ],
)
def test_bad_headers(tmp_path, contents, message):
    (tmp_path / "in.npy").write_bytes(contents)
    assert message in refusal(tmp_path / "in.npy")


def test_damaged_archives(tmp_path):
    path = tmp_path / "in.npz"
    np.savez(path, x=np.frombuffer(b"payload", np.uint8))
    whole = path.read_bytes()
    path.write_bytes(whole.replace(b"payload", b"PAYLOAD"))
    assert "CRC error" in refusal(path)
    path.write_bytes(whole[:-30])
    assert "is cut short" in refusal(path)


def test_no_memory_is_set_aside_for_an_impossible_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        header = npy_bytes(header_of((2**38,)))
        archive.writestr("x.npy", header)
        archive.filelist[0].file_size = len(header) + 2**40
    assert "the archive is too small" in refusal(tmp_path / "in.npz")
