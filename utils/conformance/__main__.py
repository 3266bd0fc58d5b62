"""Runs ONNX's backend suite, and lists the surprises. Writes the coverage page."""

import argparse
import re
import sys

from conformance.exclusions import find_exclusion
from conformance.page import PAGE, render_page
from conformance.suite import list_cases, run_cases


def main() -> int:
    parser = argparse.ArgumentParser("utils/onnx-coverage", description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", help="run only the matching tests, and write no page"
    )
    pattern = parser.parse_args().pattern
    results = run_cases([c for c in list_cases() if re.search(pattern or "", c.name)])
    surprises = 0
    for case, fault in results.items():
        if bool(fault) != bool(find_exclusion(case.name)):
            surprises += 1
            print(f"{case.name}: {' '.join((fault or 'excluded, but passes').split())}")
    print(f"{list(results.values()).count(None)} of {len(results)} pass")
    if not pattern:
        PAGE.write_text(render_page(results))
    return surprises > 0


if __name__ == "__main__":
    sys.exit(main())
