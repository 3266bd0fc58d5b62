"""The cases of ONNX's backend suite that Plumb fails, and why."""

import re

# Each pattern matches whole names, after `test_`. Every case that matches must fail.
EXCLUSIONS = {
    r"(regex_full_match|string_concat|string_split|strnorm|strnormalizer|"
    r"equal_string|ai_onnx_ml_label_encoder).*": "Plumb has no tensors of strings.",
    r"image_decoder_.*": "Decoding image files is left to the caller.",
    r"bernoulli.*": (
        "The expected values are one draw from NumPy's global generator, whose state "
        "is not in the model."
    ),
    r"resize_downsample_scales_(cubic|linear)_align_corners": (
        "Plumb aligns with the result's last element, as onnxruntime and PyTorch do. "
        "The expected values use the scaled length before it is rounded down."
    ),
    r"dft_inverse(_opset19)?": (
        "Where the exact result is 0, the expected values have a rounding error of "
        "twice the tolerance."
    ),
    r"loop16_seq_none": (
        "ONNX's comparison cannot take a sequence that holds a scalar, whatever the "
        "backend gives."
    ),
    r"maxunpool_export_with_output_shape": (
        "Plumb counts the indices in `output_shape`, as onnxruntime and PyTorch do, "
        "so that MaxUnpool undoes MaxPool. The expected values count them in the "
        "default shape."
    ),
    r"gradient_of_.*": "Plumb does not differentiate.",
}


def find_exclusion(name: str) -> str | None:
    """The reason why the case `name` fails, if it is known to."""
    for pattern, reason in EXCLUSIONS.items():
        if re.fullmatch(f"test_(?:{pattern})", name):
            return reason
    return None
