"""Compiles an ONNX model with IREE, and loads it. Argument: `sample`'s FOLDER.

Data tiling helps some models and harms others, so IREE gets the better of both.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .case import Case
from .compare import Tensors

FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-llvmcpu-stack-allocation-limit=131072",
)
VARIANTS = ((), ("--iree-opt-data-tiling", "--iree-llvmcpu-enable-ukernels=all"))
COMPILE_SECONDS = 300


def load(folder: Path, variant: int, threads: int) -> Callable[[], Tensors]:
    import onnx
    from iree import runtime

    graph = onnx.load(folder / "fixed.onnx").graph
    runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    config = runtime.Config("local-sync" if threads == 1 else "local-task")
    path = str(folder / f"{variant}.vmfb")
    module = runtime.load_vm_module(
        runtime.VmModule.mmap(config.vm_instance, path), config
    )
    inputs = np.load(folder / "inputs.npz")
    arguments = [
        runtime.asdevicearray(config.device, inputs[value.name])
        for value in graph.input
    ]
    names = [value.name for value in graph.output]
    function = module[graph.name]

    def run() -> Tensors:
        results = function(*arguments)
        arrays = results if len(names) > 1 else [results]
        return {n: np.asarray(a) for n, a in zip(names, arrays, strict=True)}

    return run


def main() -> None:
    import onnx

    folder, tools = Path(sys.argv[1]), Path(sys.executable).parent
    model = onnx.load(Case.load(folder).path)
    inputs = np.load(folder / "inputs.npz")
    for value in model.graph.input:
        dims = value.type.tensor_type.shape.dim
        for dim, extent in zip(dims, inputs[value.name].shape, strict=True):
            dim.dim_value = extent
    model.graph.name = "main"
    fixed, source = folder / "fixed.onnx", folder / "fixed.mlir"
    onnx.save(model, fixed)
    importer = tools / "iree-import-onnx"
    subprocess.run([importer, fixed, "--opset-version=17", "-o", source], check=True)
    for variant, flags in enumerate(VARIANTS):
        output = folder / f"{variant}.vmfb"
        command = [tools / "iree-compile", source, *FLAGS, *flags, "-o", output]
        subprocess.run(["timeout", str(COMPILE_SECONDS), *map(str, command)])


if __name__ == "__main__":
    main()
