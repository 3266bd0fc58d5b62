// Branches, loops, and what a run learns from its data.

#ifndef PLUMB_DIALECT_PLUMB_IR_CONTROLOPS_TD
#define PLUMB_DIALECT_PLUMB_IR_CONTROLOPS_TD

include "plumb/Dialect/Plumb/IR/PlumbBase.td"

def Plumb_MeasureOp : Plumb_GeneralOp<"measure"> {
  let summary = "Defines symbols as the elements of a tensor";
  let description = [{
    An element that is negative, or beyond 2^40, fails the run.

    - (R1) The input is a small static `i32` or `i64` tensor.
    - (R2) There is a bare symbol for each element.
  }];
  let arguments = (ins Plumb_Tensor:$input, Plumb_Extents:$symbols);
  let assemblyFormat = "$input `as` $symbols attr-dict `:` type($input)";
}

def Plumb_CheckOp : Plumb_GeneralOp<"check"> {
  let summary = "Fails the run unless all elements are true";
  let description = [{
    - (R1) The elements are booleans.
  }];
  let arguments = (ins Plumb_Tensor:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
  let hasCanonicalizeMethod = 1;
}

def Plumb_EntropyOp : Plumb_GeneralOp<"entropy"> {
  let summary = "An `i64` scalar of new random bits, each time that it runs";
  let description = [{
    The seed of a random op that has none of its own. The bits are not fit for
    cryptography.
  }];
  let results = (outs Plumb_Tensor:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Plumb_IfOp : Plumb_GeneralOp<"if", [NoRegionArguments]> {
  let summary = "Runs one of two regions";
  let description = [{
    The regions may use the values and symbols around them. A list's length
    counts as its one extent.

    - (R1) The condition is one boolean.
    - (R2) Each region yields a value for each result, of its rank and element
      type.
    - (R3) An extent of a result is that of both regions, or a bare symbol,
      which is defined here.
  }];
  let arguments = (ins Plumb_Tensor:$condition);
  let results = (outs Variadic<Plumb_Value>:$results);
  let regions = (region SizedRegion<1>:$thenRegion, SizedRegion<1>:$elseRegion);
  let assemblyFormat = [{
    $condition `:` functional-type(operands, results) $thenRegion `else`
    $elseRegion attr-dict
  }];
  let hasCanonicalizeMethod = 1;
}

def Plumb_WhileOp : Plumb_GeneralOp<"while"> {
  let summary = "Repeats a region while a condition holds";
  let description = [{
    Both regions take the carried values, which start as `inits`, and may use
    the values and symbols around them. The body yields the next ones, and the
    results are the last. A list's length counts as its one extent.

    - (R1) The condition region yields one boolean.
    - (R2) The regions' arguments, what the body yields and the results agree
      with `inits` in number, rank and element type.
    - (R3) An extent of an argument or a result is that of both `inits` and what
      the body yields, or a bare symbol, which is defined there.
  }];
  let arguments = (ins Variadic<Plumb_Value>:$inits);
  let results = (outs Variadic<Plumb_Value>:$results);
  let regions = (region SizedRegion<1>:$conditionRegion,
                        SizedRegion<1>:$bodyRegion);
  let assemblyFormat = [{
    $inits `:` functional-type(operands, results) $conditionRegion `do`
    $bodyRegion attr-dict
  }];
}

def Plumb_YieldOp : Op<Plumb_Dialect, "yield",
    [Pure, Terminator, ParentOneOf<["IfOp", "WhileOp"]>]> {
  let summary = "Ends a region of `if` or `while`";
  let arguments = (ins Variadic<Plumb_Value>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // PLUMB_DIALECT_PLUMB_IR_CONTROLOPS_TD
