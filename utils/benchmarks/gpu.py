"""Checks and times the GPU back ends beside PyTorch, at batch 1.

`pack` needs the compiler and no GPU. It fills a folder with artifacts, onnxruntime's
results, `plumb-run` with its libraries, and a copy of this file. `run` needs only that
folder, an NVIDIA GPU, and a Python with torch, torchvision and transformers:

    utils/gpu-benchmark pack FOLDER
    python3 FOLDER/gpu.py run FOLDER
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MODELS = ["resnet18", "mobilenetv2", "minilm"]
TARGETS = ["cuda", "vulkan"]
# What `plumb-run --tolerance` allows at each precision.
TOLERANCES = {"f32": 1e-3, "f16": 1e-1}
TORCHVISION = {
    "resnet18": "resnet18",
    "resnet50": "resnet50",
    "mobilenetv2": "mobilenet_v2",
    "mobilenetv3-small": "mobilenet_v3_small",
    "efficientnet-b0": "efficientnet_b0",
    "convnext-tiny": "convnext_tiny",
}
WARM_UP_RUNS, SECONDS = 10, 0.5


def copy_runner(runner: Path, folder: Path) -> None:
    """The other machine may lack any library but the C library's own."""
    shutil.copy(runner, folder)
    (folder / "lib").mkdir(exist_ok=True)
    listing = subprocess.check_output(["ldd", runner], text=True)
    for name, path in re.findall(r"(\S+) => (/\S+)", listing):
        if not re.match(r"lib(c|m|dl|pthread|rt)\.so", name):
            shutil.copy(path, folder / "lib" / name)


def pack(folder: Path, options: argparse.Namespace) -> int:
    from .case import Case
    from .environment import ROOT, build_plumb, install, run_module
    from .models import RECIPES, make_model

    build_plumb()
    subprocess.run(["cmake", "--build", ROOT / "build", "-t", "plumb-run"], check=True)
    install("requirements.txt")
    gpus = {"cuda": options.gpu, "vulkan": "desktop"}
    for name in options.models:
        recipe, home = RECIPES[name], folder / name
        model = make_model(name, recipe)
        home.mkdir(parents=True, exist_ok=True)
        Case(name, str(model), recipe.input_shapes).save(home)
        run_module("sample", home)
        for target in TARGETS:
            for precision in options.precisions:
                command = [
                    *(str(ROOT / "build/bin/plumb"), "compile", str(model)),
                    *(f"--input-shape={shape}" for shape in recipe.input_shapes),
                    *(f"--target={target}", f"--gpu={gpus[target]}"),
                    *(f"--precision={precision}", f"--cpu={options.cpu}"),
                    *("-o", str(home / f"{target}-{precision}.plumb")),
                ]
                subprocess.run(command, check=True)
    copy_runner(ROOT / "build/bin/plumb-run", folder)
    shutil.copy(__file__, folder)
    return 0


def time_plumb(runner: Path, artifact: Path, precision: str) -> float | None:
    """The median in milliseconds, or None if the results are wrong."""
    home = artifact.parent
    paths = filter(None, [str(runner.parent / "lib"), os.getenv("LD_LIBRARY_PATH")])
    env = os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(paths)}
    common = [str(runner), str(artifact), f"--inputs={home / 'inputs.npz'}"]
    checks = f"--expect={home / 'expected.npz'}", f"--tolerance={TOLERANCES[precision]}"
    if subprocess.run(
        [*common, *checks], env=env, stdout=subprocess.DEVNULL
    ).returncode:
        return None
    timed = subprocess.check_output([*common, "--bench"], env=env, text=True)
    median = re.search(r"median ([\d.]+) ms", timed)
    return float(median[1]) if median else None


def find_median(run: Callable[[], object]) -> float:
    for _ in range(WARM_UP_RUNS):
        run()
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def build_torch(name: str) -> Any:
    """The same architecture, with weights of its own."""
    if name in TORCHVISION:
        import torchvision

        return torchvision.models.get_model(TORCHVISION[name])
    from transformers import BertConfig, BertModel

    config = BertConfig(
        hidden_size=384,
        num_hidden_layers=6,
        num_attention_heads=12,
        intermediate_size=1536,
    )
    return BertModel(config, add_pooling_layer=False)


def time_forward(forward: Callable[[Any], Any], data: Any) -> list[float]:
    """Eager and as a CUDA graph, from host to host; then that graph by itself."""
    import torch

    pinned, given = data.pin_memory(), data.cuda()
    eager = find_median(lambda: forward(pinned.to("cuda", non_blocking=True)).cpu())
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = forward(given)

    def replay_with_copies() -> None:
        given.copy_(pinned, non_blocking=True)
        graph.replay()
        result.cpu()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return [eager, find_median(replay_with_copies), find_median(replay)]


def time_torch(home: Path, precision: str) -> list[float]:
    """For images, the better of both memory layouts. Text needs no mask."""
    import numpy as np
    import torch

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    dtype = torch.float16 if precision == "f16" else torch.float32
    model = build_torch(home.name).eval().to("cuda", dtype)
    inputs = np.load(home / "inputs.npz")
    with torch.inference_mode():
        if "input_ids" in inputs:
            tokens = torch.from_numpy(inputs["input_ids"])
            return time_forward(lambda ids: model(ids).last_hidden_state, tokens)
        image = torch.from_numpy(inputs["input"])
        times = [
            time_forward(
                model.to(memory_format=layout), image.to(dtype, memory_format=layout)
            )
            for layout in (torch.contiguous_format, torch.channels_last)
        ]
    return [min(column) for column in zip(*times, strict=True)]


def run(folder: Path, options: argparse.Namespace) -> int:
    import torch

    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; median ms\n")
    peers = ["PyTorch eager", "CUDA graph", "graph without copies"]
    heads = ["model", "precision", *(f"Plumb {each}" for each in TARGETS), *peers]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    failures = 0
    for first in sorted(folder.glob(f"*/{TARGETS[0]}-*.plumb")):
        home, precision = first.parent, first.stem.partition("-")[2]
        times = [
            time_plumb(folder / "plumb-run", home / f"{t}-{precision}.plumb", precision)
            for t in TARGETS
        ]
        failures += times.count(None)
        times += time_torch(home, precision)
        cells = ["failed" if each is None else f"{each:.3f}" for each in times]
        print(f"| {' | '.join([home.name, precision, *cells])} |", flush=True)
    return failures > 0


def main() -> int:
    parser = argparse.ArgumentParser(
        "utils/gpu-benchmark",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    steps = parser.add_subparsers(required=True)
    packing, running = steps.add_parser("pack"), steps.add_parser("run")
    for each, step in ((packing, pack), (running, run)):
        each.add_argument("folder", type=Path)
        each.set_defaults(step=step)
    add = packing.add_argument
    add("--models", nargs="+", choices=[*TORCHVISION, "minilm"], default=MODELS)
    add("--precisions", nargs="+", choices=TOLERANCES, default=list(TOLERANCES))
    add("--gpu", default="sm_90", help="for cuda (default: %(default)s)")
    add("--cpu", default="x86-64-v3", help="of the host (default: %(default)s)")
    options = parser.parse_args()
    return options.step(options.folder.resolve(), options)


if __name__ == "__main__":
    sys.exit(main())
