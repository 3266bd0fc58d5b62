# The types of the extension module that CompilerModule.cpp defines.

import os
from collections.abc import Iterable

from numpy.typing import ArrayLike

from plumb._runtime import Artifact, _Specs

class Compiler:
    def __init__(
        self,
        target: str,
        cpu: str,
        precision: str,
        outputs: Iterable[str],
        inference: bool,
        signature: str,
        /,
    ) -> None: ...
    def add_input_shape(self, name: str, shape: str, /) -> None: ...
    def bind_text(self, name: str, text: str, /) -> None: ...
    def bind_array(self, name: str, value: ArrayLike, /) -> None: ...
    def check(
        self, path: str | os.PathLike[str], /
    ) -> tuple[_Specs, _Specs, list[str], int, int | None]: ...
    def compile(self, path: str | os.PathLike[str], /) -> Artifact: ...
