// Recurrent layers, which stay whole until they are lowered.

#ifndef PLUMB_DIALECT_PLUMB_IR_RECURRENTOPS_TD
#define PLUMB_DIALECT_PLUMB_IR_RECURRENTOPS_TD

include "plumb/Dialect/Plumb/IR/PlumbBase.td"

def Plumb_Cell : Plumb_Enum<"Cell", "kind of recurrent cell", [
  I32EnumAttrCase<"RNN", 0, "rnn">, I32EnumAttrCase<"GRU", 1, "gru">,
  I32EnumAttrCase<"LSTM", 2, "lstm">]>;

def Plumb_Activation : Plumb_Enum<"Activation", "activation of a gate", [
  I32EnumAttrCase<"Affine", 0, "affine">, I32EnumAttrCase<"Elu", 1, "elu">,
  I32EnumAttrCase<"HardSigmoid", 2, "hard_sigmoid">,
  I32EnumAttrCase<"LeakyRelu", 3, "leaky_relu">,
  I32EnumAttrCase<"Relu", 4, "relu">,
  I32EnumAttrCase<"ScaledTanh", 5, "scaled_tanh">,
  I32EnumAttrCase<"Sigmoid", 6, "sigmoid">,
  I32EnumAttrCase<"Softplus", 7, "softplus">,
  I32EnumAttrCase<"Softsign", 8, "softsign">,
  I32EnumAttrCase<"Tanh", 9, "tanh">,
  I32EnumAttrCase<"ThresholdedRelu", 10, "thresholded_relu">]>;

def Plumb_GateAttr : AttrDef<Plumb_Dialect, "Gate"> {
  let mnemonic = "gate";
  let summary = "an activation and its parameters";
  let description = [{
    `#plumb.gate<hard_sigmoid, 0.2 : f32, 0.5 : f32>` has an alpha and a beta.
    `affine` is `alpha * x + beta`, and `hard_sigmoid` clamps that to [0, 1].
    `scaled_tanh` is `alpha * tanh(beta * x)`. `alpha` is the factor on the
    negative side of `elu` and `leaky_relu`, and the threshold of
    `thresholded_relu`. The others use neither.
  }];
  let parameters = (ins EnumParameter<Plumb_Activation>:$activation,
                        "::mlir::FloatAttr":$alpha, "::mlir::FloatAttr":$beta);
  let assemblyFormat = "`<` $activation `,` $alpha `,` $beta `>`";
}

def Plumb_RecurrentOp
    : Plumb_GeneralOp<"recurrent", [Pure, AttrSizedOperandSegments]> {
  let summary = "One direction of an RNN, GRU or LSTM layer";
  let description = [{
    The input is `[T, B, I]`, and each state `[B, H]`. A step takes a row `x` of
    the input, and splits `x * weight + bias` and `h * recurrence` into `G`
    gates of `H` columns. Below, a gate's letter is the sum of its two parts, and
    `f`, `g` and `k` are the `activations`.

    | cell | gates | next state |
    |---|---|---|
    | `rnn` | `i` | `h = f(i)` |
    | `gru` | `z r n` | `h = (1 - f(z)) * g(n) + f(z) * h` |
    | `lstm` | `i o e n` | `c = f(e) * c + f(i) * g(n)`, `h = f(o) * k(c)` |

    In a GRU's `n`, `f(r)` scales `h` before its product. With a `reset_bias`, it
    scales the product plus that bias instead. An LSTM's `peepholes` weigh `c`
    for the gates `i`, `o` and `e`; `o` sees the new `c`. If `coupled`, `f(e)` is
    `1 - f(i)`. `clip` bounds each gate before its activation.

    The results are `h` after each step, `[T, B, H]`, and the last states. With
    `reverse`, the steps run from the last row to the first. Rows from a
    sequence's length on are skipped, and give zeros. A length outside 0 to `T`
    fails the run.

    - (R1) The input has rank 3. All operands but `lengths` have one float type.
    - (R2) `weight` is `[I, G * H]`, `recurrence` `[H, G * H]`, `bias`
      `[G * H]`, `peepholes` `[3 * H]`, `reset_bias` `[H]`, and each state
      `[B, H]`.
    - (R3) `lengths` has `B` elements of `i32` or `i64`.
    - (R4) An `lstm` has a `cell` state, and may have `peepholes` and be
      `coupled`. A `gru` may have a `reset_bias`. No other cell has these.
    - (R5) There are 1, 2 or 3 activations, for `rnn`, `gru` and `lstm`.
  }];
  let arguments = (ins Plumb_Cell:$kind, Plumb_Tensor:$input,
      Plumb_Tensor:$weight, Plumb_Tensor:$recurrence, Plumb_Tensor:$bias,
      Plumb_Tensor:$hidden, Optional<Plumb_Tensor>:$cell,
      Optional<Plumb_Tensor>:$peepholes, Optional<Plumb_Tensor>:$reset_bias,
      Optional<Plumb_Tensor>:$lengths,
      TypedArrayAttrBase<Plumb_GateAttr, "list of gates">:$activations,
      OptionalAttr<F32Attr>:$clip, UnitAttr:$reverse, UnitAttr:$coupled);
  let results = (outs Plumb_Tensor:$sequence, Variadic<Plumb_Tensor>:$states);
  let assemblyFormat = [{
    $kind $input `,` $weight `,` $recurrence `,` $bias `hidden` $hidden
    (`cell` $cell^)? (`peepholes` $peepholes^)? (`reset_bias` $reset_bias^)?
    (`lengths` $lengths^)?
  }] # signature;
  let extraClassDeclaration = [{
    static int64_t countGates(Cell kind) {
      return kind == Cell::LSTM ? 4 : kind == Cell::GRU ? 3 : 1;
    }
    static size_t countActivations(Cell kind) {
      return kind == Cell::LSTM ? 3 : kind == Cell::GRU ? 2 : 1;
    }
  }];
}

#endif // PLUMB_DIALECT_PLUMB_IR_RECURRENTOPS_TD
