"""Quantises a model with onnxruntime's tools. Arguments: NAME FLOAT_FILE FILE."""

import sys
from collections.abc import Iterator

import onnx
from onnxruntime import quantization
from onnxruntime.quantization import matmul_nbits_quantizer

from .case import Case
from .compare import Tensors
from .models import RECIPES
from .sample import make_inputs


class Samples:
    """What the calibrator reads."""

    def __init__(self, samples: Iterator[Tensors]) -> None:
        self.samples = samples

    def get_next(self) -> Tensors | None:
        return next(self.samples, None)


def main() -> None:
    name, original, path = sys.argv[1:]
    recipe = RECIPES[name]
    if recipe.source == "int4":
        quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(
            onnx.load(original), block_size=32, is_symmetric=True
        )
        quantizer.process()
        onnx.save(quantizer.model.model, path)
        return
    # This folds batch norms and fuses what the quantiser should see whole.
    quantization.quant_pre_process(original, path, skip_symbolic_shape=True)
    if recipe.source == "int8-dynamic":
        quantization.quantize_dynamic(path, path)
        return
    inputs = make_inputs(Case(name, path, recipe.input_shapes))
    quantization.quantize_static(
        path,
        path,
        Samples(iter([inputs])),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )


if __name__ == "__main__":
    main()
