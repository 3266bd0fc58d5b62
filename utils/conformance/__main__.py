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
    parser.add_argument("--target", default="cpu", help="only cpu writes the page")
    options = parser.parse_args()
    pattern = options.pattern
    cases = [case for case in list_cases() if re.search(pattern or "", case.name)]
    results = run_cases(cases, options.target)
    surprises = 0
    for case, fault in results.items():
        if bool(fault) != bool(find_exclusion(case.name)):
            surprises += 1
            print(f"{case.name}: {' '.join((fault or 'excluded, but passes').split())}")
    print(f"{list(results.values()).count(None)} of {len(results)} pass")
    if not pattern and options.target == "cpu":
        PAGE.write_text(render_page(results))
    return surprises > 0


if __name__ == "__main__":
    sys.exit(main())
