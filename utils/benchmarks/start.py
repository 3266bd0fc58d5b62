"""Times one engine from opening a model to its first result. Arguments: ENGINE FOLDER.

Prints a JSON object. The time leaves out importing the engine, and the peak memory is
that of the whole process.
"""

import importlib
import json
import re
import sys
import time
from pathlib import Path

import numpy as np

from .case import Case


def main() -> None:
    name, folder = sys.argv[1], Path(sys.argv[2])
    case, inputs = Case.load(folder), dict(np.load(folder / "inputs.npz"))
    engine = importlib.import_module(name)
    start = time.perf_counter()
    if name == "plumb":
        engine.load(folder / "model.plumb").run(inputs)
    else:
        engine.InferenceSession(case.path).run(None, inputs)
    ms = 1000 * (time.perf_counter() - start)
    # Unlike getrusage, this does not count what the parent process held.
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    print(json.dumps({"ms": ms, "peak_bytes": 1024 * int(peak)}))


if __name__ == "__main__":
    main()
