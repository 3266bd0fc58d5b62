"""Times Plumb beside onnxruntime, TensorFlow and OpenVINO, and checks its results."""

import argparse
import math
import shlex
import subprocess
import sys
from pathlib import Path

from .case import ENGINES, TOLERANCE, Case
from .environment import CACHE, build_plumb, install, say
from .measure import ROUNDS, Row, measure
from .models import (
    DEFAULT_MODELS,
    GROUPS,
    QUANTISED_TOLERANCE,
    RECIPES,
    find_recipe,
    make_model,
)
from .report import report


def model_name(text: str) -> str:
    if find_recipe(text) or text in GROUPS or Path(text).exists():
        return text
    raise argparse.ArgumentTypeError(
        f"'{text}' is neither a file nor a model; see --list"
    )


def existing_file(text: str) -> str:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"'{text}' is not a file")
    return text


def name_list(text: str) -> list[str]:
    return text.split(",")


def engine_list(text: str) -> list[str]:
    names = text.split(",")
    if not set(names) <= set(ENGINES):
        raise argparse.ArgumentTypeError(
            f"expected some of {','.join(ENGINES)}, found '{text}'"
        )
    return [engine for engine in ENGINES if engine in names]


def thread_list(text: str) -> list[int]:
    if not all(count.isdecimal() and int(count) > 0 for count in text.split(",")):
        raise argparse.ArgumentTypeError(
            f"expected positive counts such as 1,2, found '{text}'"
        )
    return sorted({int(count) for count in text.split(",")})


def duration(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a positive number, found '{text}'")
    return float(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="utils/benchmark",
        description=__doc__,
        epilog=f"Exits with 1 if an engine fails or Plumb's error is above "
        f"{TOLERANCE:.0e}, or {QUANTISED_TOLERANCE} in a quantised model of --list. "
        f"Packages and models are kept in {CACHE}, which is safe to delete.",
    )
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        type=model_name,
        metavar="MODEL",
        help="a name from --list, timm/NAME, an ONNX file, a SavedModel's folder, "
        "a frozen graph (.pb) or a TF1 checkpoint (.meta) "
        f"(default: {' '.join(DEFAULT_MODELS)})",
    )
    add("--all", action="store_true", help="take every model of --list")
    add("--list", action="store_true", help="list the models and stop")
    add(
        "--make-only",
        action="store_true",
        help="make the models, print their paths and stop",
    )
    add(
        "--input-shape",
        action="append",
        default=[],
        metavar="NAME=1x3x224x224",
        help="fix the shape of an open input; repeat for each one",
    )
    add(
        "--inputs",
        type=existing_file,
        metavar="FILE.npz",
        help="input data by name, in place of seeded noise",
    )
    add(
        "--outputs",
        type=name_list,
        default=[],
        metavar="A,B",
        help="the tensors to compute of a TensorFlow model; .pb and .meta need this",
    )
    add(
        "--unordered",
        type=name_list,
        default=[],
        metavar="A,B",
        help="judge these [batch, rows, ...] outputs together, as a set of rows of "
        "which nine in ten must match: near-tied detections change places",
    )
    add("--threads", type=thread_list, default="1,2", help="default: %(default)s")
    add(
        "--engines",
        type=engine_list,
        default=",".join(ENGINES[:-1]),
        help=f"default: %(default)s; also {ENGINES[-1]}",
    )
    add(
        "--flag",
        action="append",
        default=[],
        help="for `plumb compile`, such as --flag=--cpu=x86-64-v3; may be repeated",
    )
    add("--open", action="store_true", help="leave a model's open extents to Plumb")
    add(
        "--start",
        action="store_true",
        help="also time Plumb and onnxruntime from opening a model to its first result",
    )
    add(
        "--seconds",
        type=duration,
        default=2.5,
        help=f"time for each figure, split over {ROUNDS} rounds (default: %(default)s)",
    )
    return parser.parse_intermixed_args()


def make_case(name: str, options: argparse.Namespace) -> Case:
    path, shapes = Path(name).absolute(), options.input_shape
    if recipe := find_recipe(name):
        path, shapes = make_model(name, recipe), [*recipe.input_shapes, *shapes]
    case = Case(
        name,
        str(path),
        shapes,
        options.inputs,
        options.outputs,
        options.unordered,
        recipe.tolerance if recipe else TOLERANCE,
        options.flag,
        options.open,
    )
    if case.format == "ONNX" and case.outputs:
        sys.exit(f"{name}: --outputs is for TensorFlow models")
    if case.format in ("frozen graph", "checkpoint") and not case.outputs:
        sys.exit(f"{name}: a {case.format} needs --outputs")
    return case


def find_faults(row: Row, engines: list[str]) -> list[str]:
    faults = [f"{e} failed" for e in row.case.engines(engines) if e not in row.timings]
    limit = row.case.tolerance
    if (plumb := row.timings.get("plumb")) and plumb.error > limit:
        faults.append(f"Plumb's error is {plumb.error:.1e}, above {limit:.0e}")
    return [
        f"{row.case.name} with --threads={row.threads}: {fault}" for fault in faults
    ]


def main() -> int:
    options = parse_options()
    if options.list:
        groups = {name: " ".join(members) for name, members in GROUPS.items()}
        for name, description in {**RECIPES, **groups}.items():
            print(f"{name:27}{description}")
        return 0
    if "plumb" in options.engines and not options.make_only:
        build_plumb()
    install("requirements.txt")
    names = [*(RECIPES if options.all else []), *options.models] or DEFAULT_MODELS
    names = [member for name in names for member in GROUPS.get(name, [name])]
    cases = [make_case(name, options) for name in dict.fromkeys(names)]
    if options.make_only:
        print("\n".join(case.path for case in cases))
        return 0
    if any(case.reference == "tensorflow" for case in cases):
        install("requirements-tensorflow.txt")
    if "iree" in options.engines:
        install("requirements-iree.txt")

    engines = [e for e in options.engines if any(c.engines([e]) for c in cases)]
    rows = []
    for case in cases:
        rows += measure(case, engines, options.threads, options.seconds, options.start)
    print(report(rows, engines), flush=True)
    faults = [fault for row in rows for fault in find_faults(row, engines)]
    for fault in faults:
        say(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except subprocess.CalledProcessError as failure:
        say(f"status {failure.returncode} from: {shlex.join(map(str, failure.cmd))}")
        sys.exit(1)
