"""RNN, GRU and LSTM."""

import numpy as np
from graphs import data, each_output, f16, f32, f64, given, i32, op, weight
from judges import Case, by_f32, by_onnxruntime, by_reference

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def layer(kind, shape="5? 3? 4", size=7, lengths=None, full=True, dtype=f32, **rest):
    """All outputs of a layer. If it is `full`, it has each optional operand."""
    count = 2 if rest.get("direction") == "bidirectional" else 1
    gates, words = GATES[kind] * size, shape.split()
    operands = [
        data(shape, dtype),
        weight(f"{count} {gates} {words[2]}", dtype),
        weight(f"{count} {gates} {size}", dtype, -0.4, 0.4),
    ]
    if full:
        state = f"{count} {words[1]}"
        operands += [
            weight(f"{count} {2 * gates}", dtype),
            lengths and given(lengths, i32),
            data(f"{state} {size}", dtype),
        ]
        if kind == "LSTM":
            cell = data(f"{state} {size}", dtype, seed=2)
            operands += [cell, weight(f"{count} {3 * size}", dtype)]
    call = getattr(op, kind)(*operands, hidden_size=size, **rest)
    return each_output(call, 3 if kind == "LSTM" else 2)


def test_directions_and_lengths(check):
    check(
        *layer("LSTM", direction="bidirectional"),
        *layer("LSTM", lengths=[5, 0, 2], direction="reverse"),
        *layer("GRU", lengths=[1, 5, 3], direction="bidirectional"),
        *layer("RNN", size=19, full=False, direction="reverse"),
        *layer("RNN", "1 3? 4", lengths=[1, 0, 1]),
    )


def test_variants(check):
    gates = {
        "activations": ["HardSigmoid", "Elu", "ScaledTanh"],
        "activation_alpha": [0.3, 0.7, 0.9],
        "activation_beta": [0.4, 0.6],
    }
    both = {"direction": "bidirectional", "activation_alpha": [0.2, 0.3]}
    check(
        layer("LSTM", clip=0.5, input_forget=1)[0],
        layer("LSTM", **gates)[0],
        layer("GRU", linear_before_reset=1, clip=0.7)[0],
        layer("GRU", activations=["Softsign", "Softplus"])[0],
        layer("RNN", activations=["LeakyRelu", "ThresholdedRelu"], **both)[0],
        layer(
            "RNN", activations=["Relu", "Affine"], activation_beta=[0.1, 0.1], **both
        )[0],
        by_reference(layer("LSTM", full=False, dtype=f64)[0]),
        by_f32(layer("LSTM", dtype=f16)[1], f16),
    )


def test_batch_first(check):
    cases = []
    for plain in layer("GRU", direction="bidirectional"):
        x, *weights, hidden = plain.operands
        x, hidden = (op.Transpose(each, perm=[1, 0, 2]) for each in (x, hidden))
        graph = op.GRU(x, *weights, hidden, layout=1, **plain.attributes)
        cases.append(Case(graph, np.moveaxis(by_onnxruntime(plain).expected, -2, 0)))
    check(*cases)


def test_no_steps_and_no_batch(check):
    sequence, hidden, cell = layer("LSTM", "0? 3? 4")
    check(
        Case(sequence, np.zeros((0, 1, 3, 7), f32)),
        Case(hidden, hidden.operands[5].array),
        Case(cell, cell.operands[6].array),
        Case(layer("GRU", "5? 0? 4")[0], np.zeros((5, 1, 0, 7), f32)),
    )
