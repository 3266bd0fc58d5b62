# The types of the extension module that Module.cpp defines.

import os
from collections.abc import Iterable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from plumb import ContainerSpec, TensorSpec

__version__: str
_Specs = list[TensorSpec | ContainerSpec]

class Model:
    @property
    def inputs(self) -> _Specs: ...
    @property
    def outputs(self) -> _Specs: ...
    @property
    def threads(self) -> int: ...
    def run(self, inputs: Mapping[str, ArrayLike | None]) -> dict[str, Any]: ...
    def save(self, path: str | os.PathLike[str]) -> None: ...

def load(path: str | os.PathLike[str], threads: int | None = None) -> Model: ...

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
    def compile(self, path: str | os.PathLike[str], threads: int | None) -> Model: ...
