"""Lays measurements out as a Markdown table."""

import platform
import re
import statistics
import subprocess
from importlib import metadata

from .environment import ENVIRONMENT, ROOT
from .measure import Row

TITLES = {
    "plumb": "Plumb",
    "onnxruntime": "onnxruntime",
    "tensorflow": "TensorFlow",
    "openvino": "OpenVINO",
    "iree": "IREE",
}
# A line of the table, from column title to text.
Cells = dict[str, str]


def cpu_name() -> str:
    description = subprocess.check_output(["env", "LC_ALL=C", "lscpu"], text=True)
    match = re.search(r"Model name:\s*(.+)", description)
    return match[1] if match else platform.machine()


def engine_version(engine: str) -> str:
    if engine == "plumb":
        output = subprocess.check_output(
            [ROOT / "build/bin/plumb", "--version"], text=True
        )
        return output.splitlines()[0]
    folders = [str(folder) for folder in ENVIRONMENT.glob("lib/*/site-packages")]
    packages = metadata.distributions(path=folders)
    names = (engine, f"{engine}-cpu", f"{engine}-base-runtime")
    package = next(p for p in packages if p.name.replace("_", "-") in names)
    return f"{TITLES[engine]} {package.version}"


def speed_cells(rows: list[Row], engines: list[str]) -> Cells:
    """Geometric means over the rows, for the engines that read all of their formats."""
    ms = {
        engine: statistics.geometric_mean(row.timings[engine].ms for row in rows)
        for engine in engines
        if all(engine in row.timings for row in rows)
    }
    cells = {f"{TITLES[e]} ms": "" for e in engines}
    for e in engines:
        if all(row.case.engines([e]) for row in rows):
            cells[f"{TITLES[e]} ms"] = f"{ms[e]:#.4g}" if e in ms else "failed"
    if "plumb" in ms:
        peers = [e for e in engines if e != "plumb"]
        ratios = {e: ms[e] / ms["plumb"] for e in peers if e in ms}
        cells |= {
            f"vs {TITLES[e]}": f"{ratios[e]:.2f}x" if e in ms else "" for e in peers
        }
        if len(ratios) > 1:
            fastest = statistics.geometric_mean(
                min(row.timings[e].ms for e in ratios) for row in rows
            )
            cells["vs fastest"] = f"{fastest / ms['plumb']:.2f}x"
    return cells


def start_lines(rows: list[Row]) -> list[Cells]:
    starts = {row.case.name: row.starts for row in rows if len(row.starts) == 2}
    groups = {name: [each] for name, each in starts.items()}
    if len(starts) > 1:
        groups["geometric mean"] = list(starts.values())
    mean = statistics.geometric_mean
    return [
        {"first result": name}
        | {f"{TITLES[e]} ms": f"{mean(s[e].ms for s in group):.1f}" for e in group[0]}
        | {
            f"{TITLES[e]} MB": f"{mean(s[e].peak_bytes for s in group) / 1e6:.0f}"
            for e in group[0]
        }
        for name, group in groups.items()
    ]


def model_cells(row: Row, engines: list[str]) -> Cells:
    cells = {"model": row.case.name, "threads": str(row.threads)} | speed_cells(
        [row], engines
    )
    if "plumb" in row.timings:
        cells["error"] = f"{row.timings['plumb'].error:.1e}"
    if row.compilation:
        cells["compile s"] = f"{row.compilation.seconds:.1f}"
        cells["compile MB"] = f"{row.compilation.peak_bytes / 1e6:.0f}"
    return cells


def mean_lines(rows: list[Row], engines: list[str]) -> list[Cells]:
    """ONNX and TensorFlow models have different peers, so each kind has its means."""
    groups: dict[tuple[str, int], list[Row]] = {}
    for row in rows:
        kind = "ONNX" if row.case.format == "ONNX" else "TensorFlow"
        groups.setdefault((kind, row.threads), []).append(row)
    return [
        {"model": f"geometric mean, {kind}", "threads": str(threads)}
        | speed_cells(group, engines)
        for (kind, threads), group in groups.items()
        if len(group) > 1
    ]


def markdown(lines: list[Cells]) -> str:
    """Aligns the first column to the left and the others to the right."""
    titles = dict.fromkeys(
        t for line in sorted(lines, key=len, reverse=True) for t in line
    )
    columns: list[list[str]] = []
    for title in titles:
        texts = [title, *(line.get(title, "") for line in lines)]
        width = max(map(len, texts))
        column = [text.rjust(width) if columns else text.ljust(width) for text in texts]
        column.insert(1, "-" * (width - 1) + (":" if columns else "-"))
        columns.append(column)
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def report(rows: list[Row], engines: list[str]) -> str:
    lines = [model_cells(row, engines) for row in rows] + mean_lines(rows, engines)
    notes = (
        f"{cpu_name()}; {', '.join(map(engine_version, engines))}. Times are medians."
    )
    if "plumb" in engines:
        notes += "\nAbove 1x, Plumb is faster. "
        references = " or ".join(sorted({TITLES[row.case.reference] for row in rows}))
        notes += f"Its error is against {references}, in relative norm."
    tables = [markdown(each) for each in (lines, start_lines(rows)) if each]
    return "\n\n".join([*tables, notes])
