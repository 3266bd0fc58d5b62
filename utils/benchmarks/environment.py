"""The benchmark's cache folder, its Python environment, and the processes run in it."""

import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
CACHE = (
    Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "plumb/benchmark"
)
ENVIRONMENT = CACHE / "env"
PYTHON = ENVIRONMENT / "bin/python"


def say(message: str) -> None:
    """Reports on standard error, so that standard output holds only the table."""
    print(f"benchmark: {message}", file=sys.stderr, flush=True)


def install(requirements: str) -> None:
    """Installs one of this folder's requirements files, unless that is done already."""
    pins = HERE / requirements
    installed = ENVIRONMENT / requirements
    if (
        PYTHON.exists()
        and installed.exists()
        and installed.read_text() == pins.read_text()
    ):
        return
    say(f"installing {pins} into {ENVIRONMENT}")
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, clear=True, symlinks=True, with_pip=True)
    subprocess.run(
        [PYTHON, "-m", "pip", "install", "--quiet", "-r", pins],
        check=True,
    )
    installed.write_text(pins.read_text())


def build_plumb() -> None:
    subprocess.run([ROOT / "utils/run.sh", "--version"], stdout=sys.stderr, check=True)


def make_once(path: Path, make: Callable[[Path], None]) -> Path:
    """Has `make` write a file or folder of the cache, which appears only when whole."""
    if not path.exists():
        say(f"making {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            make(Path(folder) / path.name)
            (Path(folder) / path.name).rename(path)
    return path


def run_module(module: str, *arguments: str | Path, python: Path = PYTHON) -> str:
    """Runs a module in a process of its own, and returns its output.

    A name without a dot is a module of this package.
    """
    qualified = module if "." in module else f"{__package__}.{module}"
    variables = {
        "PYTHONPATH": os.pathsep.join([str(HERE.parent), str(ROOT / "build/python")]),
        # numpy's BLAS would keep threads spinning beside the engine's.
        "OPENBLAS_NUM_THREADS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "TF_CPP_MIN_LOG_LEVEL": "2",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    return subprocess.check_output(
        [python, "-P", "-m", qualified, *arguments],
        env=os.environ | variables,
        text=True,
    )
