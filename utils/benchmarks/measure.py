"""Measures one model: its compilation, then every engine at every thread count."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .case import Case
from .environment import PYTHON, ROOT, run_module, say

ROUNDS = 5


@dataclass(frozen=True)
class Compilation:
    seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Timing:
    ms: float
    error: float


@dataclass(frozen=True)
class Start:
    """From opening a model to its first result."""

    ms: float
    peak_bytes: int


@dataclass(frozen=True)
class Row:
    """One model at one thread count. An engine that failed has no timing."""

    case: Case
    threads: int
    timings: dict[str, Timing]
    compilation: Compilation | None
    starts: dict[str, Start]


def compile_model(case: Case, shapes: list[str], artifact: Path) -> Compilation | None:
    """Runs `plumb compile`. Returns None if it fails."""
    plumb = ROOT / "build/bin/plumb"
    flags = [] if case.is_open else [f"--input-shape={shape}" for shape in shapes]
    flags += case.flags
    if case.outputs:
        flags.append(f"--outputs={','.join(case.outputs)}")
    start = time.perf_counter()
    process = os.posix_spawn(
        plumb,
        ["plumb", "compile", case.path, *flags, "-o", str(artifact)],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)],
    )
    _, status, usage = os.wait4(process, 0)
    seconds = time.perf_counter() - start
    return Compilation(seconds, usage.ru_maxrss * 1024) if status == 0 else None


def find_python(engine: str) -> Path:
    # Plumb's extension module was built for the project's own interpreter.
    return ROOT / ".venv/bin/python" if engine == "plumb" else PYTHON


def time_start(engine: str, folder: Path) -> Start:
    starts = [
        Start(
            **json.loads(
                run_module("start", engine, folder, python=find_python(engine))
            )
        )
        for _ in range(ROUNDS)
    ]
    return sorted(starts, key=lambda start: start.ms)[ROUNDS // 2]


def time_round(engine: str, folder: Path, threads: int, seconds: float) -> Timing:
    arguments = (engine, folder, str(threads), str(seconds))
    # Whether TensorFlow gains by running ops side by side depends on the graph, so it
    # gets the better of both ways. So does IREE, of the modules that it could compile.
    variants = {
        "tensorflow": {1, threads},
        "iree": {int(module.stem) for module in folder.glob("*.vmfb")},
    }
    outputs = [
        run_module("engines", *arguments, str(variant), python=find_python(engine))
        for variant in variants.get(engine) or {1}
    ]
    return min((Timing(**json.loads(text)) for text in outputs), key=lambda t: t.ms)


def time_engines(
    engines: list[str], folder: Path, threads: int, seconds: float
) -> dict[str, Timing]:
    """Returns each engine's median of round medians, and its worst error.

    The engines take turns, so that a slow spell of the machine hits them alike. Each
    round is a fresh process, because an idle engine's workers keep spinning.
    """
    rounds: dict[str, list[Timing]] = {engine: [] for engine in engines}
    for _ in range(ROUNDS):
        for engine in list(rounds):
            try:
                timing = time_round(engine, folder, threads, seconds / ROUNDS)
                rounds[engine].append(timing)
            except subprocess.CalledProcessError as failure:
                say(f"{engine} failed with status {failure.returncode}")
                del rounds[engine]
    return {
        engine: Timing(
            statistics.median(t.ms for t in timings), max(t.error for t in timings)
        )
        for engine, timings in rounds.items()
    }


def measure(
    case: Case, engines: list[str], threads: list[int], seconds: float, start: bool
) -> list[Row]:
    say(f"measuring {case.name}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        case.save(folder)
        shapes = run_module("sample", folder).splitlines()
        artifact = folder / "model.plumb"
        compilation = (
            compile_model(case, shapes, artifact) if "plumb" in engines else None
        )
        ready = [e for e in case.engines(engines) if e != "plumb" or compilation]
        if "iree" in ready:
            with contextlib.suppress(subprocess.CalledProcessError):
                run_module("iree_models", folder)
        starts: dict[str, Start] = {
            engine: time_start(engine, folder)
            for engine in ("plumb", "onnxruntime")
            if start and engine in ready
        }
        timings = [time_engines(ready, folder, count, seconds) for count in threads]
        return [
            Row(case, count, each, compilation, starts)
            for count, each in zip(threads, timings, strict=True)
        ]
