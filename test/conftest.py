"""The flags that make the suites longer."""


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run many more cases")
    parser.addoption("--graphs", metavar="FIRST:END", help="seeds of random graphs")
