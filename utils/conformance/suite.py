"""Runs the tests that ship with the `onnx` package, with its own runner."""

import functools
import multiprocessing
import os
import tempfile
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import onnx
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from plumb import onnx_backend

# Each group's folder, and the class that ONNX's runner makes of it. The slow ones
# come first, so that the workers end together.
GROUPS = {
    "real": "OnnxBackendRealModelTest",
    "node": "OnnxBackendNodeModelTest",
    "pytorch-converted": "OnnxBackendPyTorchConvertedModelTest",
    "pytorch-operator": "OnnxBackendPyTorchOperatorModelTest",
    "simple": "OnnxBackendSimpleModelTest",
}


class Case(NamedTuple):
    group: str
    name: str
    model: Path


# What is wrong in each case, or None.
Results = dict[Case, str | None]


@functools.cache
def list_cases() -> list[Case]:
    """Of the real models, these are the light ones, which need no download."""
    packages = Path(onnx.__file__).parents[1]
    cases = []
    for group in GROUPS:
        for test in sorted(load_model_tests(kind=group), key=lambda test: test.name):
            path = packages / (test.url or f"{test.model_dir}/model.onnx")
            if path.is_file():
                cases.append(Case(group, test.name, path))
    return cases


@functools.cache
def _get_runner(target: str) -> Callable[[Case], None]:
    options = {case.name: {"target": target} for case in list_cases()}
    classes = Runner(onnx_backend.Backend, test_kwargs=options).test_cases
    return lambda case: classes[GROUPS[case.group]](f"{case.name}_cpu").debug()


def _run_case(target: str, case: Case) -> str | None:
    # The runner writes a light model's data to ONNX_MODELS.
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, ONNX_MODELS=folder),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            _get_runner(target)(case)
        except Exception as error:
            return f"{type(error).__name__}: {error}"
    return None


def run_cases(cases: Sequence[Case], target: str = "cpu") -> Results:
    """Runs them on all CPUs, in other processes, so that a crash fails only one."""
    results: Results = {}
    workers = min(len(os.sched_getaffinity(0)), len(cases)) or 1
    try:
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
            faults = pool.map(functools.partial(_run_case, target), cases)
            for case, fault in zip(cases, faults, strict=True):
                results[case] = fault
    except BrokenProcessPool:
        if len(cases) == 1:
            return {cases[0]: "the process crashed"}
        rest = cases[len(results) :]
        return results | run_cases(rest[:1], target) | run_cases(rest[1:], target)
    return results
