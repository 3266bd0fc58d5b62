"""ONNX's backend suite. An excluded case must fail, and every other must pass."""

import pytest
from conformance.exclusions import EXCLUSIONS, find_exclusion
from conformance.page import PAGE, render_page
from conformance.suite import list_cases, run_cases


@pytest.fixture(scope="module")
def results(request):
    """Runs the cases of all selected tests at once, which can use every CPU."""
    items = [item for item in request.session.items if item.path == request.path]
    if any(item.name == test_the_coverage_page.__name__ for item in items):
        return run_cases(list_cases())
    chosen = [item for item in items if item.originalname == test_case.__name__]
    return run_cases([item.callspec.params["case"] for item in chosen])


@pytest.mark.parametrize("case", list_cases(), ids=lambda case: case.name)
def test_case(results, case):
    fault, reason = results[case], find_exclusion(case.name)
    if not reason:
        assert fault is None, fault
        return
    assert fault, "the case is excluded, but passes"
    refusals = ("ModelError", "AssertionError", "TypeError: Unable to compare")
    assert fault.startswith(refusals), fault
    pytest.xfail(reason)


def test_each_exclusion_is_used():
    used = {find_exclusion(case.name) for case in list_cases()}
    assert used >= set(EXCLUSIONS.values())


def test_the_coverage_page(results):
    assert PAGE.read_text() == render_page(results), "run utils/onnx-coverage"
