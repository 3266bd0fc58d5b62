// Ops that combine the elements along whole axes.

#ifndef PLUMB_DIALECT_PLUMB_IR_REDUCTIONOPS_TD
#define PLUMB_DIALECT_PLUMB_IR_REDUCTIONOPS_TD

include "plumb/Dialect/Plumb/IR/PlumbBase.td"

def Plumb_ReduceKind : Plumb_Enum<"ReduceKind", "how elements combine", [
  I32EnumAttrCase<"Sum", 0, "sum">, I32EnumAttrCase<"Product", 1, "product">,
  I32EnumAttrCase<"Min", 2, "min">, I32EnumAttrCase<"Max", 3, "max">]>;

def Plumb_ReduceOp : Plumb_Op<"reduce"> {
  let summary = "Sum, product, minimum or maximum over axes";
  let description = [{
    The axes stay, with extent 1. Over no elements the result is 0, 1, the type's
    highest value or its lowest. `min` and `max` keep NaN, and on booleans they
    mean "all" and "any".

    - (R1) `axes` are axes of the input, in rising order.
    - (R2) `sum` and `product` take numbers, and the others also booleans.
  }];
  let arguments = (ins Plumb_ReduceKind:$kind, Plumb_Tensor:$input,
                       DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$kind $input `axes` $axes " # signature;
  let hasFolder = 1;
}

def Plumb_ArgReduceOp : Plumb_Op<"arg_reduce"> {
  let summary = "Index of the minimum or maximum along an axis, as `i64`";
  let description = [{
    The axis stays, with extent 1. Of equal elements the first wins, or the last
    with `last`. NaN beats every number.

    - (R1) `axis` is an axis of the input.
    - (R2) The kind is `min` or `max`, of numbers or booleans.
    - (R3) The axis is not empty.
  }];
  let arguments = (ins Plumb_ReduceKind:$kind, Plumb_Tensor:$input,
                       Plumb_Integer:$axis, UnitAttr:$last);
  let assemblyFormat = "$kind $input `axis` $axis " # signature;
}

def Plumb_MatMulOp : Plumb_Op<"matmul"> {
  let summary = "Matrix product over the last two axes";
  let description = [{
    `[..., M, K]` times `[..., K, N]` gives `[..., M, N]`. A right operand of
    rank 2 is shared by the whole batch. Products of 8-bit integers are summed in
    `i32`, which is then the result's type.

    - (R1) The operands are numbers of one type, or 8-bit integers of any sign.
    - (R2) The left has rank 2 or more, and the right has that rank or rank 2.
    - (R3) The left has as many columns as the right has rows.
    - (R4) The batch extents are the same.
  }];
  let arguments = (ins Plumb_Tensor:$lhs, Plumb_Tensor:$rhs);
  let assemblyFormat = "operands " # signature;
}

#endif // PLUMB_DIALECT_PLUMB_IR_REDUCTIONOPS_TD
