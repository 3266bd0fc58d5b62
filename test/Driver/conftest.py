import resource
import subprocess
from pathlib import Path

import pytest

PLUMB = Path(__file__).parents[2] / "build/bin/plumb"


@pytest.fixture
def plumb(tmp_path):
    """Writes `files`, runs plumb among them, and gives what it says."""

    def run(command, files, status=1, stack=None):
        for name, contents in files.items():
            text = isinstance(contents, str)
            (tmp_path / name).write_bytes(contents.encode() if text else contents)
        done = subprocess.run(
            [PLUMB, *command.split()],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            preexec_fn=stack
            and (lambda: resource.setrlimit(resource.RLIMIT_STACK, (stack, stack))),
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
