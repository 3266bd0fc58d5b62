"""Turns the suite's results into docs/onnx-coverage.md."""

import functools
import re
import subprocess
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnx import TensorProto

from conformance.exclusions import find_exclusion
from conformance.suite import GROUPS, Case, Results

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/onnx-coverage.md"
ORDINARY_TYPES = {TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.FLOAT}
ORDINARY_TYPES |= {TensorProto.DOUBLE} | {
    TensorProto.DataType.Value(f"{sign}INT{bits}")
    for sign in ("", "U")
    for bits in (8, 16, 32, 64)
}


@functools.cache
def _load_graph(path: Path) -> onnx.GraphProto:
    return onnx.load(path).graph


def _is_ordinary(case: Case) -> bool:
    graph = _load_graph(case.model)
    types = [each.type.tensor_type.elem_type for each in (*graph.input, *graph.output)]
    return ORDINARY_TYPES.issuperset(types)


def _qualify(domain: str, op: str) -> str:
    return f"{domain}::{op}" if domain else op


def _find_ops(case: Case) -> set[str]:
    """An expanded case counts for the op that it is the body of."""
    whole = re.sub(r"_expanded(_ver\d+)?$", "", case.name)
    path = case.model.parents[1] / whole / case.model.name
    nodes = _load_graph(path if path.exists() else case.model).node
    return {_qualify(node.domain, node.op_type) for node in nodes}


def _list_handled_ops() -> set[str]:
    command = [ROOT / "build/bin/plumb-translate", "--list-onnx-ops", "/dev/null"]
    return set(subprocess.check_output(command, text=True).split())  # type: ignore[arg-type]


def _count(results: Results, cases: Iterable[Case]) -> tuple[int, int]:
    passes = [results[case] is None for case in cases]
    return sum(passes), len(passes)


def _render_totals(results: Results) -> list[str]:
    groups = {name: [c for c in results if c.group == name] for name in GROUPS}
    node, light = groups.pop("node"), groups.pop("real")
    ordinary = [case for case in node if _is_ordinary(case)]
    rows = {"node": node, "node, with ordinary tensors": ordinary} | groups
    lines = ["| tests | passed | of | share |", "|---|--:|--:|--:|"]
    for name, cases in (rows | {"light models": light}).items():
        passed, total = _count(results, cases)
        lines.append(f"| {name} | {passed} | {total} | {passed / total:.1%} |")
    return lines


def _render_failures(results: Results) -> list[str]:
    by_reason = defaultdict(list)
    for case, fault in results.items():
        if fault:
            reason = find_exclusion(case.name) or "Unexplained."
            by_reason[reason].append(case.name.removeprefix("test_"))
    lines = ["| reason | tests | such as |", "|---|--:|---|"]
    for reason, names in sorted(by_reason.items()):
        lines.append(f"| {reason} | {len(names)} | `{names[0]}` |")
    return lines


def _render_ops(results: Results) -> list[str]:
    cases = defaultdict(list)
    for case in results:
        for op in _find_ops(case) if case.group == "node" else ():
            cases[op].append(case)
    schemas = {
        _qualify(schema.domain, schema.name): schema
        for schema in onnx.defs.get_all_schemas()
    }
    standard = set(schemas)
    handled = standard & _list_handled_ops() | {
        op
        for op, schema in schemas.items()
        if schema.has_function or schema.has_context_dependent_function  # type: ignore[attr-defined]
    }
    lines = ["| op | node tests passed | of |", "|---|--:|--:|"]
    for op in sorted(handled, key=lambda op: ("::" in op, op)):
        lines.append("| {} | {} | {} |".format(op, *_count(results, cases[op])))
    refused = ", ".join(sorted(standard - handled))
    return [*lines, "", *textwrap.wrap(f"Refused by name: {refused}.", 100)]


def render_page(results: Results) -> str:
    lines = [
        "<!-- Written by utils/onnx-coverage. -->",
        "# ONNX coverage",
        "",
        f"The backend suite of ONNX {onnx.__version__}, run through "
        "`plumb.onnx_backend` at its own tolerances.",
        "Ordinary tensors are inputs and outputs of booleans, integers of 8 to 64 "
        "bits, float16, float32 or float64.",
        "",
        *_render_totals(results),
        "\n## Tests that fail\n",
        *_render_failures(results),
        "\n## Ops\n",
        "Plumb's own tests cover the ops for which the suite has none.\n",
        *_render_ops(results),
    ]
    return "\n".join(lines) + "\n"
