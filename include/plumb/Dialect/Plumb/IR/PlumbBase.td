// The `plumb` dialect, its attributes and the base of its ops.

#ifndef PLUMB_DIALECT_PLUMB_IR_PLUMBBASE_TD
#define PLUMB_DIALECT_PLUMB_IR_PLUMBBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/TensorEncoding.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "plumb/Dialect/Plumb/IR/PlumbInterfaces.td"

def Plumb_Dialect : Dialect {
  let name = "plumb";
  let cppNamespace = "::plumb";
  let summary = "Framework-neutral tensor operations";
  let description = [{
    Every model is imported into this dialect. Its ops work on ranked builtin
    tensors of `f16`, `bf16`, `f32`, `f64`, `i1`, signed integers (written
    signless, `i8` to `i64`) and unsigned ones (`ui8` to `ui64`). Nothing is
    implicit: no op broadcasts, promotes a type or counts an axis from the end.

    The *narrow* types are `i4`, `ui4`, `i2`, `ui2`, `f8E4M3FN`, `f8E4M3FNUZ`,
    `f8E5M2`, `f8E5M2FNUZ`, `f8E8M0FNU` and `f4E2M1FN`. They are moved, cast and
    dequantized, but count as no numbers, floats or integers in any rule. Each
    element has a byte to itself, and lies in its low bits.

    A tensor with an open extent spells its whole shape in its encoding:
    `tensor<?x3x?xf32, #plumb.extents<batch, 3, (h + 1) floordiv 2>>`. A symbol
    takes its value from the first function argument that has it as an extent.
    One that depends on data is defined by the op that lists it after `as`, or by
    the first result or region argument of an `if` or a `while` that has it as an
    extent. Like a value, it can be used after that, within the same region. Ops
    that define symbols are not `Pure`, so no generic pass merges or erases them.

    Each op lists its numbered rules. A rule about open extents that can be
    neither proved nor refuted becomes a run-time check. These hold for all ops:

    - (G1) Each `?` has an extent in the encoding, and no extent is negative.
    - (G2) A tensor has at most 16 axes and 2^40 elements.
    - (G3) The declared result type is the one that the rules give.
  }];
  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

// Extents own memory, so the storage holds a vector and not a view.
def ExtentsParameter : AttrOrTypeParameter<"::plumb::Shape", "extents",
                                           "::llvm::ArrayRef<::plumb::Extent>">;

def Plumb_ExtentsAttr : AttrDef<Plumb_Dialect, "Extents",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "extents";
  let summary = "a list of extents";
  let description = [{
    An extent is an integer expression of symbols, `+`, `-`, `*`, `floordiv`,
    `min`, `max` and `broadcast` (the operand that is not 1). Symbols are never
    negative; one that is no identifier is quoted. Extents are normalised, so
    `2 * (n + 1)` and `n + n + 2` are the same attribute. As an op's attribute
    the list is written between angle brackets alone: `<batch, 12, 32>`.
  }];
  let parameters = (ins ExtentsParameter:$extents);
  let skipDefaultBuilders = 1;
  let builders = [
    AttrBuilder<(ins "::llvm::ArrayRef<::plumb::Extent>":$extents), [{
      return $_get($_ctxt, ::plumb::Shape(extents));
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
}

def Plumb_Extents : Attr<CPred<"::llvm::isa<::plumb::ExtentsAttr>($_self)">,
                         "list of extents"> {
  let storageType = "::plumb::ExtentsAttr";
  let returnType = "::llvm::ArrayRef<::plumb::Extent>";
  let convertFromStorage = "$_self.getExtents()";
  let constBuilderCall = "::plumb::ExtentsAttr::get($_builder.getContext(), $0)";
}

def Plumb_Integer : Attr<I64Attr.predicate, "64-bit integer"> {
  let storageType = I64Attr.storageType;
  let valueType = I64;
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
  let constBuilderCall = I64Attr.constBuilderCall;
}

class Plumb_Enum<string name, string summary, list<I32EnumAttrCase> cases>
    : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::plumb";
}

def Plumb_Element : AnyTypeOf<[F16, BF16, F32, F64, I1, I8, I16, I32, I64,
                               UI8, UI16, UI32, UI64, I<2>, I<4>, UI<2>, UI<4>,
                               F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ,
                               F8E8M0FNU, F4E2M1FN]>;
def Plumb_Tensor : Type<RankedTensorOf<[Plumb_Element]>.predicate,
    "ranked tensor of numbers or booleans", "::mlir::RankedTensorType">;

def Plumb_ListType : TypeDef<Plumb_Dialect, "List"> {
  let mnemonic = "list";
  let summary = "list of tensors";
  let description = [{
    The length is an extent. The element type has one of three forms:

    - `!plumb.list<n, tensor<?x4xf32, #plumb.extents<batch, 4>>>` is uniform:
      all elements have this shape, and an unwritten one reads as zeros.
    - `!plumb.list<n, tensor<?x4xf32>>` is ragged: the elements may differ on
      each `?`, and reading an unwritten one fails the run.
    - `!plumb.list<n, tensor<*xf32>>` is blank: no element has been written.
  }];
  let parameters = (ins "::plumb::ExtentsAttr":$lengthAttr,
                        "::mlir::TensorType":$element);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    static ListType get(const Extent &length, ::mlir::TensorType element);
    /// The narrowest element type that allows both, or null if there is none.
    static ::mlir::TensorType join(::mlir::TensorType lhs,
                                   ::mlir::TensorType rhs);

    Extent getLength() const;
    bool isBlank() const { return !getElement().hasRank(); }
    bool isRagged() const;
    size_t countRaggedAxes() const;
  }];
}

def Plumb_Value : AnyTypeOf<[Plumb_Tensor, Plumb_ListType]>;

class Plumb_GeneralOp<string mnemonic, list<Trait> traits = []>
    : Op<Plumb_Dialect, mnemonic,
         traits # [DeclareOpInterfaceMethods<Plumb_GeneralRuleOpInterface>]> {
  string signature = "attr-dict `:` functional-type(operands, results)";
}

class Plumb_Op<string mnemonic, list<Trait> traits = []>
    : Op<Plumb_Dialect, mnemonic,
         traits # [Pure, DeclareOpInterfaceMethods<Plumb_RuleOpInterface>]> {
  let results = (outs Plumb_Tensor:$result);
  string signature = "attr-dict `:` functional-type(operands, results)";
}

#endif // PLUMB_DIALECT_PLUMB_IR_PLUMBBASE_TD
