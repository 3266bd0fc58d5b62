"""Errors and warnings as data, with the fields that `--format=json` gives them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple


class Step(NamedTuple):
    """A node on the way from a cause to a failure."""

    node: str
    op: str
    # The extent, rank, shape or element type, after this node.
    value: str
    # Of the tensor that has it.
    type: str | None
    axis: int | None
    changes: bool
    # How many nodes since the previous step changed nothing.
    skipped: int


class Note(NamedTuple):
    """The `trace` is empty unless the note says where something came from."""

    message: str
    trace: list[Step]


class Remedy(NamedTuple):
    """Flags of the command, or edits of the model, with which the check passes."""

    message: str
    flags: list[str]
    edits: list[dict[str, Any]]


class Finding(NamedTuple):
    """One error or warning. The `code` is stable, and the words are not."""

    code: str
    node: str | None
    op: str | None
    message: str
    notes: list[Note]
    remedies: list[Remedy]


class _Explained(Exception):
    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings)

    @property
    def code(self) -> str | None:
        """That of the first finding."""
        return self.findings[0].code if self.findings else None


class Error(_Explained):
    """The base of Plumb's exceptions. Those of the compiler have `findings`."""


class ModelError(Error):
    """The model, the data, or a file that holds them is at fault."""


class UsageError(Error):
    """The call is at fault."""


class InternalError(Error):
    """Plumb is at fault."""


class ModelWarning(_Explained, UserWarning):
    """The model is valid, but probably not as it was meant. It has one finding."""


def parse(text: str) -> list[Finding]:
    def make(fields: dict[str, Any]) -> object:
        kinds: list[Any] = [Step, Note, Remedy, Finding]
        kind = next((each for each in kinds if set(each._fields) == set(fields)), dict)
        return kind(**fields)

    return json.loads(text, object_hook=make)
