"""The `console` blocks of the docs show what the commands print today.

They run in docs/examples/errors. `UPDATE_DOCS=1 pytest test/Docs` rewrites them.
"""

import filecmp
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "docs/examples/errors"
BLOCK = re.compile(r"(?<=```console\n)(.*?)(?=```)", re.DOTALL)


def run(command, folder):
    path = f"{ROOT / 'build/bin'}:{ROOT / '.venv/bin'}:{os.environ['PATH']}"
    return subprocess.run(
        ["sh", "-c", f"({command}) 2>&1"],
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        text=True,
    ).stdout


@pytest.mark.parametrize("page", ["README.md", "docs/command.md", "docs/errors.md"])
def test_examples_are_current(page, tmp_path):
    folder = shutil.copytree(MODELS, tmp_path / "errors")

    def repeat(block):
        commands = re.findall(r"^\$ (.*)", block[0], re.MULTILINE)
        return "".join(f"$ {each}\n{run(each, folder)}" for each in commands)

    text = (ROOT / page).read_text()
    current, count = BLOCK.subn(repeat, text)
    assert count > 0
    pictures = [path.name for path in folder.glob("*.svg")]
    if os.environ.get("UPDATE_DOCS"):
        (ROOT / page).write_text(text := current)
        for name in pictures:
            shutil.copy(folder / name, MODELS)
    assert text == current
    assert filecmp.cmpfiles(folder, MODELS, pictures, shallow=False)[0] == pictures


def test_each_code_has_an_example_that_gives_it():
    source = (ROOT / "lib/Support/Code.cpp").read_text()
    codes = re.findall(r'"([a-z-]+)"', source.split("kNames", 1)[1])
    page = (ROOT / "docs/errors.md").read_text()
    sections = dict(re.findall(r"### `(.*?)`(.*?)(?=\n#|\Z)", page, re.DOTALL))
    assert list(sections) == codes
    # No model should lead to it.
    del sections["internal"]
    for code, section in sections.items():
        command = re.search(r"^\$ (plumb check .*)", section, re.MULTILINE)[1]
        assert f'"code": "{code}"' in run(f"{command} --format=json", MODELS)
