"""Runs each test's cases as one model, on each target, with fixed and open extents.

A new target is a row of `TARGETS`. `pytest test/Execution --thorough` tries every
combination, and many more random graphs.
"""

import mmap
import os
import platform
import subprocess
from ctypes import CDLL, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import plumb
import pytest
from graphs import build_model
from judges import Case, by_onnxruntime

TOOLS = Path(__file__).parents[2] / "build/bin"

# Vulkan's validation layers watch every test, and write to standard output.
os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
os.environ["VK_LAYER_ENABLES"] = (
    "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
)
DEVICES = subprocess.check_output([TOOLS / "plumb", "devices"], text=True)


@dataclass
class Target:
    name: str
    flags: tuple = ()
    # Where this is false, models are only compiled and linked.
    runs: bool = True
    # The extents that are tried without `--thorough`.
    quick: tuple = ("fixed", "open")
    # A description of other vectors, for which this machine's kernels are tiled.
    vectors: str | None = None
    is_gpu: bool = False

    def compile(self, model):
        """Gives the artifact. Its own process keeps a crash to one test."""
        source, artifact = model, model.with_suffix(".plumb")
        if self.vectors:
            linalg, source = model.with_name("a.mlir"), model.with_name("b.mlir")
            run_tool("plumb", "compile", model, "--emit=linalg", "-o", linalg)
            passes = [
                "--plumb-prepare-linalg",
                f"--plumb-winograd={self.vectors}",
                f"--plumb-pack-operands={self.vectors}",
                "--plumb-form-kernels",
                "--plumb-plan-memory",
                f"--plumb-generate-kernels={self.vectors}",
            ]
            run_tool("plumb-opt", linalg, *passes, "-o", source)
        run_tool("plumb", "compile", source, *self.flags, "-o", artifact)
        return artifact


TARGETS = [
    Target("host"),
    Target("x86-64-v2", ("--cpu=x86-64-v2",), runs=platform.machine() == "x86_64"),
    Target(
        "x86-64-v4",
        ("--cpu=x86-64-v4+avx512vnni+avx512bf16",),
        runs=False,
        quick=("open",),
    ),
    Target("armv8-a", ("--cpu=armv8-a+dotprod",), runs=False, quick=("fixed",)),
    Target(
        "wide",
        quick=("fixed",),
        vectors="vector-bytes=64 vector-registers=32 byte-dot=signed bf16-dot",
    ),
    Target("vulkan", ("--target=vulkan",), is_gpu=True),
    Target(
        "cuda",
        ("--target=cuda",),
        runs="cuda 0:" in DEVICES,
        quick=("fixed",),
        is_gpu=True,
    ),
]


def run_tool(name, *arguments):
    done = subprocess.run([TOOLS / name, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def pytest_configure(config):
    config.addinivalue_line("markers", "host_only: other targets need --thorough")
    config.addinivalue_line("markers", "gpu_only: runs on no processor")


def pytest_generate_tests(metafunc):
    if "compile_graphs" not in metafunc.fixturenames:
        return
    thorough = metafunc.config.getoption("thorough")
    host_only = metafunc.definition.get_closest_marker("host_only") and not thorough
    gpu_only = metafunc.definition.get_closest_marker("gpu_only")
    combinations = [
        pytest.param(target, extents, id=f"{target.name}-{extents}")
        for target in (TARGETS[:1] if host_only else TARGETS)
        if target.runs or "check" in metafunc.fixturenames
        if target.is_gpu or not gpu_only
        for extents in (("fixed", "open") if thorough else target.quick)
    ]
    metafunc.parametrize("target, extents", combinations)


def place_at_guard(array, at_end):
    """A copy with a page that faults right after its end, or before its start."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for guard in (0, page + room):
        address = c_void_p(memory.ctypes.data + guard)
        assert CDLL(None).mprotect(address, c_size_t(page), 0) == 0
    start = page + (room - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.fixture
def compile_graphs(target, extents, tmp_path, capfd):
    """Gives the artifact of a model that returns the graphs, and its inputs."""

    def compile_graphs(*graphs):
        model, feeds = build_model(graphs, is_open=extents == "open")
        onnx.save(model, tmp_path / "model.onnx")
        return target.compile(tmp_path / "model.onnx"), feeds

    yield compile_graphs
    assert "Validation" not in (said := capfd.readouterr().out), said


@pytest.fixture
def check(compile_graphs, target):
    """Checks cases. A bare graph must give what onnxruntime gives."""

    def check(*cases):
        cases = [c if isinstance(c, Case) else by_onnxruntime(c) for c in cases]
        artifact, feeds = compile_graphs(*(case.graph for case in cases))
        if not target.runs:
            return
        for threads, at_end in ((1, True), (2, False))[: 2 - target.is_gpu]:
            model = plumb.load(artifact, threads=threads)
            inputs = {name: place_at_guard(x, at_end) for name, x in feeds.items()}
            faults = [
                f"{case.graph}:\n  {fault}"
                for case, result in zip(cases, model.run(inputs).values(), strict=True)
                if (fault := case.find_fault(result))
            ]
            if faults:
                pytest.fail("\n".join(faults), pytrace=False)

    return check
