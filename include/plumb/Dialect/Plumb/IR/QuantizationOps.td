// Ops between real numbers and the small codes that stand for them.

#ifndef PLUMB_DIALECT_PLUMB_IR_QUANTIZATIONOPS_TD
#define PLUMB_DIALECT_PLUMB_IR_QUANTIZATIONOPS_TD

include "plumb/Dialect/Plumb/IR/PlumbBase.td"

class Plumb_CodingOp<string mnemonic> : Plumb_Op<mnemonic> {
  string codingRules = [{

    Element `i` of an axis takes the scale and the zero point at
    `i floordiv block`, or their only one. So a `1x1` scale serves a whole
    matrix, a `1xN` scale each column, and with the blocks `[32, 1]` a `4xN`
    scale serves 97 to 128 rows.

    - (Q1) The scale is a float of 16 bits or more. To dequantize integers, it
      may be an `i32`.
    - (Q2) The codes are integers of up to 32 bits, or narrow floats.
    - (Q3) Each axis has a positive block.
    - (Q4) The scale and the zero point have the input's rank, and on each axis
      one element, or one for each block.
  }];
  dag codingArguments = (ins Plumb_Tensor:$input, Plumb_Tensor:$scale,
      Plumb_Tensor:$zero_point, DenseI64ArrayAttr:$blocks);
  let assemblyFormat = "operands `blocks` $blocks " # signature;
}

def Plumb_QuantizeOp : Plumb_CodingOp<"quantize"> {
  let summary = "The code of each number: `input / scale + zero_point`";
  let description = [{
    The codes have the zero point's type, and the division is exactly rounded in
    the scale's. For integer codes the quotient rounds to the nearest integer,
    halves to even, and the sum stops at the ends of their range. Float codes
    are made as by `plumb.cast`.

    - (R1) The input has the scale's element type.}] # codingRules;
  let arguments = !con(codingArguments, (ins UnitAttr:$saturate));
}

def Plumb_DequantizeOp : Plumb_CodingOp<"dequantize"> {
  let summary = "The number of each code: `(input - zero_point) * scale`";
  let description = [{
    The result has the scale's type. A float is computed in `f32` or wider, and
    the product never fuses into a later sum.

    - (R1) The zero point has the type of the codes or of the scale.}] #
      codingRules;
  let arguments = codingArguments;
  let extraClassDeclaration = [{
    /// Whether this is a matrix of small codes that only matmuls read, as
    /// their right operand. They decode it in registers, so it is never stored.
    bool isDecodedInPlace();
  }];
}

def Plumb_UnpackOp : Plumb_Op<"unpack"> {
  let summary = "Splits each byte into elements of 4 or 2 bits";
  let description = [{
    The last axis grows two or four times, and the low bits come first.

    - (R1) The input is `ui8`, and has an axis.
    - (R2) The new type has 4 or 2 bits.
  }];
  let arguments = (ins Plumb_Tensor:$input, TypeAttrOf<Plumb_Element>:$to);
  let assemblyFormat = "$input `to` $to " # signature;
  let hasFolder = 1;
}

#endif // PLUMB_DIALECT_PLUMB_IR_QUANTIZATIONOPS_TD
