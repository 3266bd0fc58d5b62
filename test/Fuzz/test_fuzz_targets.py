"""Keeps the fuzz targets and their seeds working, and replays past findings."""

import subprocess
from pathlib import Path

import pytest
import seeds

TARGETS = Path(__file__).parents[2] / "build/test/Fuzz"


def replay(target, inputs, folder):
    """Whether each input is accepted."""
    command = [TARGETS / f"fuzz-{target}", *seeds.write(inputs, folder)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return [line.endswith("accepted") for line in done.stdout.splitlines()]


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_seeds_are_accepted_whole_and_refused_in_part(target, tmp_path):
    inputs = list(seeds.TARGETS[target]())
    assert replay(target, inputs, tmp_path) == [True] * len(inputs)
    parts = [each[: len(each) * tenths // 10] for each in inputs for tenths in (0, 1)]
    assert replay(target, parts, tmp_path) == [False] * len(parts)


@pytest.mark.parametrize("size", [b"\xff" * 9 + b"\1", b"\xff" * 6 + b"\1"])
def test_a_block_larger_than_the_index(size, tmp_path):
    files = next(seeds.checkpoint())
    footer = (b"\0\0\0" + size).ljust(40, b"\0") + files[-8:]
    assert replay("checkpoint", [files[:-48] + footer], tmp_path) == [False]
