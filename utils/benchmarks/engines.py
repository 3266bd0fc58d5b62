"""Times one round of one engine. Arguments: ENGINE FOLDER THREADS SECONDS VARIANT.

FOLDER is as `sample` left it. VARIANT is how many ops TensorFlow may run at once, or
the number of IREE's flags. Prints a JSON object. Each engine is imported only when it
is chosen, is told the inputs' shapes in advance if it can be, and is called from
Python.
"""

import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import iree_models
from .case import Case
from .compare import Tensors, worst_error

Runner = Callable[[], Tensors]
MINIMUM_RUNS = 3


def declared_inputs(model: str) -> list[Any]:
    """Returns the ValueInfoProto of each input that has no default value."""
    import onnx

    graph = onnx.load(model, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    return [value for value in graph.input if value.name not in constants]


def load_plumb(artifact: Path, inputs: Tensors, threads: int) -> Runner:
    import plumb

    model = plumb.load(str(artifact), threads=threads)
    feed = dict(inputs)
    return lambda: model.run(feed)


def load_onnxruntime(model: str, inputs: Tensors, threads: int) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    for value in declared_inputs(model):
        dims = value.type.tensor_type.shape.dim
        for dim, extent in zip(dims, inputs[value.name].shape, strict=False):
            if dim.dim_param:
                options.add_free_dimension_override_by_name(dim.dim_param, extent)
    session = onnxruntime.InferenceSession(
        model, options, providers=["CPUExecutionProvider"]
    )
    names = [output.name for output in session.get_outputs()]
    return lambda: dict(zip(names, session.run(names, inputs), strict=True))


def load_tensorflow(case: Case, inputs: Tensors, threads: int, inter_op: int) -> Runner:
    from . import tensorflow_models

    tensorflow_models.set_threads(threads, inter_op)
    return tensorflow_models.load(case, inputs)


def load_openvino(case: Case, inputs: Tensors, threads: int) -> Runner:
    # OpenVINO reports its use over the network if it can import this module.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    core = openvino.Core()
    graph = core.read_model(case.path)
    suffix = ":0" if case.format == "frozen graph" else ""
    feed = {name + suffix: array for name, array in inputs.items()}
    graph.reshape({name: openvino.PartialShape(a.shape) for name, a in feed.items()})
    if case.outputs:
        names = [name if ":" in name else name + suffix for name in case.outputs]
        graph = openvino.Model(graph.add_outputs(names), graph.get_parameters())
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
    }
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    positions = {
        name: i for i, output in enumerate(graph.outputs) for name in output.names
    } | {name: i for i, name in enumerate(case.outputs)}

    def run() -> Tensors:
        results = request.infer(feed, share_inputs=True, share_outputs=True)
        return {name: results[position] for name, position in positions.items()}

    return run


def median_ms(run: Runner, seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or len(times) < MINIMUM_RUNS:
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    engine, folder, seconds = sys.argv[1], Path(sys.argv[2]), float(sys.argv[4])
    threads, variant = int(sys.argv[3]), int(sys.argv[5])
    # An engine's helper threads would otherwise work on CPUs that it was not given.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    case, inputs = Case.load(folder), dict(np.load(folder / "inputs.npz"))
    loaders: dict[str, Callable[[], Runner]] = {
        "plumb": lambda: load_plumb(folder / "model.plumb", inputs, threads),
        "onnxruntime": lambda: load_onnxruntime(case.path, inputs, threads),
        "tensorflow": lambda: load_tensorflow(case, inputs, threads, variant),
        "iree": lambda: iree_models.load(folder, variant, threads),
        "openvino": lambda: load_openvino(case, inputs, threads),
    }
    run = loaders[engine]()
    median_ms(run, seconds / 4)  # Warms the caches and the threads.
    ms = median_ms(run, seconds)
    error = worst_error(run(), dict(np.load(folder / "expected.npz")), case.unordered)
    print(json.dumps({"ms": ms, "error": error}))


if __name__ == "__main__":
    main()
