"""Fixtures for the tests of errors, remedies and reports."""

import subprocess
from pathlib import Path

import pytest

PLUMB = Path(__file__).parents[2] / "build/bin/plumb"


@pytest.fixture
def write_onnx(tmp_path):
    """Gives a function that saves a graph in ONNX's text syntax."""

    def write(graph):
        path = tmp_path / "model.onnxtxt"
        header = '<ir_version: 10, opset_import: ["" : 21, "local" : 1]>'
        path.write_text(f"{header} main {graph}")
        return path

    return write


@pytest.fixture
def command(tmp_path):
    """Gives a function that runs `plumb`. All that it prints must be UTF-8."""

    def run(*arguments, status=0):
        done = subprocess.run(
            [PLUMB, *arguments], capture_output=True, encoding="utf-8", cwd=tmp_path
        )
        assert done.returncode == status, done.stderr
        return done

    return run
