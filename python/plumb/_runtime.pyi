# The types of the extension module that RuntimeModule.cpp defines.

import os
from collections.abc import Mapping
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

class Artifact:
    def load(self, threads: int | None) -> Model: ...
