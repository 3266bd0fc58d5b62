// Ops that compute each element from the operands' elements at the same index.

#ifndef PLUMB_DIALECT_PLUMB_IR_ELEMENTWISEOPS_TD
#define PLUMB_DIALECT_PLUMB_IR_ELEMENTWISEOPS_TD

include "plumb/Dialect/Plumb/IR/PlumbBase.td"

def ElementwiseOpTrait : NativeOpTrait<"ElementwiseOpTrait"> {
  let cppNamespace = "::plumb";
}

// `accepts` names an `ElementClass`.
class Plumb_ArithmeticOp<string mnemonic, string accepts, string what,
                         string notes>
    : Plumb_Op<mnemonic, [ElementwiseOpTrait]> {
  let summary = what;
  let description = notes # !if(!empty(notes), "", "\n\n") #
      "- (R1) The operands have one element type.\n" #
      "- (R2) The operands have one shape.\n" #
      "- (R3) The elements are " # !cond(
          !eq(accepts, "Float"): "floats.",
          !eq(accepts, "Number"): "numbers.",
          !eq(accepts, "Bits"): "booleans or integers.");
  let hasCustomAssemblyFormat = 1;
  let hasFolder = 1;
  let extraClassDefinition = [{
    ::mlir::RankedTensorType $cppClass::applyRule(Rule &rule) {
      return inferElementwise(rule, getOperation()->getOperands(),
                              ElementClass::}] # accepts # [{);
    }
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser,
                                         ::mlir::OperationState &state) {
      return parseArithmetic(parser, state);
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) {
      printArithmetic(printer, *this);
    }
    ::mlir::OpFoldResult $cppClass::fold(FoldAdaptor adaptor) {
      return foldArithmetic(*this, adaptor.getOperands());
    }
  }];
}

class Plumb_UnaryOp<string mnemonic, string accepts, string what,
                    string notes = "">
    : Plumb_ArithmeticOp<mnemonic, accepts, what, notes> {
  let arguments = (ins Plumb_Tensor:$input);
}

class Plumb_BinaryOp<string mnemonic, string accepts, string what,
                     string notes = "">
    : Plumb_ArithmeticOp<mnemonic, accepts, what, notes> {
  let arguments = (ins Plumb_Tensor:$lhs, Plumb_Tensor:$rhs);
}

def Plumb_AbsOp : Plumb_UnaryOp<"abs", "Number", "Absolute value">;
def Plumb_CeilOp : Plumb_UnaryOp<"ceil", "Float", "Round up">;
def Plumb_CosOp : Plumb_UnaryOp<"cos", "Float", "Cosine">;
def Plumb_ErfOp : Plumb_UnaryOp<"erf", "Float", "Error function">;
def Plumb_ExpOp : Plumb_UnaryOp<"exp", "Float", "Natural exponential">;
def Plumb_FloorOp : Plumb_UnaryOp<"floor", "Float", "Round down">;
def Plumb_LogOp : Plumb_UnaryOp<"log", "Float", "Natural logarithm">;
def Plumb_NegOp : Plumb_UnaryOp<"neg", "Number", "Negation">;
def Plumb_NotOp : Plumb_UnaryOp<"not", "Bits", "Complement of each bit">;
def Plumb_RoundOp : Plumb_UnaryOp<"round", "Float",
    "Round to the nearest integer, halves to even">;
def Plumb_SinOp : Plumb_UnaryOp<"sin", "Float", "Sine">;
def Plumb_SqrtOp : Plumb_UnaryOp<"sqrt", "Float", "Square root">;
def Plumb_TanhOp : Plumb_UnaryOp<"tanh", "Float", "Hyperbolic tangent">;

def Plumb_AddOp : Plumb_BinaryOp<"add", "Number", "Sum", "Integers wrap.">;
def Plumb_AndOp : Plumb_BinaryOp<"and", "Bits", "Bitwise and">;
def Plumb_DivOp : Plumb_BinaryOp<"div", "Number", "Quotient",
    "Integers round toward zero, and a zero divisor fails the run.">;
def Plumb_MaxOp : Plumb_BinaryOp<"max", "Number", "Maximum",
    "NaN if either operand is.">;
def Plumb_MinOp : Plumb_BinaryOp<"min", "Number", "Minimum",
    "NaN if either operand is.">;
def Plumb_MulOp : Plumb_BinaryOp<"mul", "Number", "Product", "Integers wrap.">;
def Plumb_OrOp : Plumb_BinaryOp<"or", "Bits", "Bitwise or">;
def Plumb_PowOp : Plumb_BinaryOp<"pow", "Float", "Power",
    "As C's `pow`: a negative base needs a whole exponent.">;
def Plumb_RemOp : Plumb_BinaryOp<"rem", "Number", "Remainder",
    "It has the dividend's sign. A zero integer divisor fails the run.">;
def Plumb_SubOp : Plumb_BinaryOp<"sub", "Number", "Difference",
    "Integers wrap.">;
def Plumb_XorOp : Plumb_BinaryOp<"xor", "Bits", "Bitwise exclusive or">;

def Plumb_Comparison : Plumb_Enum<"Comparison", "comparison", [
  I32EnumAttrCase<"Eq", 0, "eq">, I32EnumAttrCase<"Ne", 1, "ne">,
  I32EnumAttrCase<"Lt", 2, "lt">, I32EnumAttrCase<"Le", 3, "le">,
  I32EnumAttrCase<"Gt", 4, "gt">, I32EnumAttrCase<"Ge", 5, "ge">]>;

def Plumb_CompareOp : Plumb_Op<"compare", [ElementwiseOpTrait]> {
  let summary = "Comparison";
  let description = [{
    With a NaN, `ne` is true and the others are false.

    - (R1) The operands have one element type, which is not narrow.
    - (R2) The operands have one shape.
  }];
  let arguments = (ins Plumb_Comparison:$comparison, Plumb_Tensor:$lhs,
                       Plumb_Tensor:$rhs);
  let assemblyFormat = "$comparison operands " # signature;
  let hasFolder = 1;
}

def Plumb_SelectOp : Plumb_Op<"select", [ElementwiseOpTrait]> {
  let summary = "Choice between two tensors, element by element";
  let description = [{
    - (R1) The two choices have one element type.
    - (R2) The operands have one shape.
    - (R3) The condition is boolean.
  }];
  let arguments = (ins Plumb_Tensor:$condition, Plumb_Tensor:$on_true,
                       Plumb_Tensor:$on_false);
  let assemblyFormat = "operands " # signature;
  let hasFolder = 1;
}

def Plumb_Rounding : Plumb_Enum<"Rounding", "way to a power of two", [
  I32EnumAttrCase<"Nearest", 0, "nearest">, I32EnumAttrCase<"Up", 1, "up">,
  I32EnumAttrCase<"Down", 2, "down">]>;

def Plumb_CastOp : Plumb_Op<"cast", [ElementwiseOpTrait]> {
  let summary = "Conversion to another element type";
  let description = [{
    A float rounds toward zero to an integer; out of range, or from NaN, the
    result is some value of the type. Integers wrap. Whatever is not zero is
    true.

    A number rounds once to a float: to the nearest, halves to even. Beyond a
    narrow float's range it gives infinity or else NaN, or with `saturate` the
    end of the range. `f4E2M1FN` has neither, so it always saturates, and turns
    NaN into zero. `f8E8M0FNU` drops the sign, and rounds as `rounding` says,
    halves up.

    - (R1) `saturate` needs a narrow float, and `rounding` needs `f8E8M0FNU`.
  }];
  let arguments = (ins Plumb_Tensor:$input, TypeAttrOf<Plumb_Element>:$to,
      UnitAttr:$saturate,
      DefaultValuedAttr<Plumb_Rounding, "Rounding::Nearest">:$rounding);
  let assemblyFormat = "$input `to` $to ($rounding^)? " # signature;
  let hasFolder = 1;
}

def Plumb_BitcastOp : Plumb_Op<"bitcast", [ElementwiseOpTrait]> {
  let summary = "The same bits as another element type";
  let description = [{
    - (R1) The two types have one width.
  }];
  let arguments = (ins Plumb_Tensor:$input, TypeAttrOf<Plumb_Element>:$to);
  let assemblyFormat = "$input `to` $to " # signature;
  let hasFolder = 1;
}

#endif // PLUMB_DIALECT_PLUMB_IR_ELEMENTWISEOPS_TD
