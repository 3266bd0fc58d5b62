"""Checks that Plumb agrees with onnxruntime on published models with open shapes.

Each model is compiled once and run at several shapes. `torchscript` and `dynamo` are
PyTorch's exporters, `fused` is the first after onnxruntime's transformer optimiser,
and `hub` is a published ONNX file.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .case import TOLERANCE
from .environment import CACHE, ROOT, build_plumb, install, make_once, run_module
from .published import NETWORKS

MODELS = [f"{name}-{form}" for name, net in NETWORKS.items() for form in net.forms()]


def make_model(model: str) -> Path:
    """The model's file, in a folder of its own with any external data."""
    name, form = model.rsplit("-", 1)
    network = NETWORKS[name]

    def make(folder: Path) -> None:
        folder.mkdir()
        path = folder / "model.onnx"
        if form == "hub":
            run_module("download", str(network.onnx_file), path)
            return
        install("requirements-export.txt")
        if form != "fused":
            run_module("export_published", name, form, path)
            return
        settings = zip(
            ("input", "output", "model_type", "num_heads", "hidden_size"),
            (make_model(f"{name}-torchscript"), path, *(network.fusion or ())),
            strict=True,
        )
        flags = [f"--{key}={value}" for key, value in settings]
        run_module("onnxruntime.transformers.optimizer", *flags)

    return make_once(CACHE / "published" / model, make) / "model.onnx"


def judge(model: str, artifact: Path) -> tuple[str, bool]:
    """The model's row of the table, and whether it agrees."""
    path = make_model(model)
    start = time.perf_counter()
    subprocess.run(
        [ROOT / "build/bin/plumb", "compile", path, "-o", artifact], check=True
    )
    seconds = time.perf_counter() - start
    found = json.loads(run_module("agree", model.rsplit("-", 1)[0], path, artifact))
    agrees = found["error"] <= TOLERANCE and found["same_tokens"] is not False
    tokens = {None: "", True: ", same tokens", False: ", other tokens"}
    verdict = ("agrees" if agrees else "DIFFERS") + tokens[found["same_tokens"]]
    return f"{found['error']:.1e} | {seconds:.1f} | {verdict}", agrees


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="utils/agreement",
        description=__doc__,
        epilog=f"Exits with 1 if a model fails or its error is above {TOLERANCE:.0e}. "
        f"Packages and models are kept in {CACHE}, which is safe to delete.",
    )
    parser.add_argument(
        "words",
        nargs="*",
        metavar="WORD",
        help=f"take the models that have a WORD in their name: {', '.join(MODELS)}",
    )
    words = parser.parse_args().words or [""]
    if unknown := [word for word in words if not any(word in m for m in MODELS)]:
        parser.error(f"no model has '{unknown[0]}' in its name")
    build_plumb()
    install("requirements.txt")
    print("| model | error | compile, s | verdict |\n|---|---|---|---|", flush=True)
    status = 0
    for model in (m for m in MODELS if any(word in m for word in words)):
        try:
            with tempfile.TemporaryDirectory(dir=CACHE) as folder:
                row, agrees = judge(model, Path(folder) / "model.plumb")
        except subprocess.CalledProcessError as failure:
            row, agrees = f"| | FAILED with status {failure.returncode}", False
        print(f"| {model} | {row} |", flush=True)
        status |= not agrees
    return status


if __name__ == "__main__":
    sys.exit(main())
