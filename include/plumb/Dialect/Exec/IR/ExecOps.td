// The `plumb_exec` dialect: kernels, and the host code that orders them.

#ifndef PLUMB_DIALECT_EXEC_IR_EXECOPS_TD
#define PLUMB_DIALECT_EXEC_IR_EXECOPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Exec_Dialect : Dialect {
  let name = "plumb_exec";
  let cppNamespace = "::plumb::exec";
  let summary = "Kernels, their order and their memory";
  let description = [{
    A kernel is a private `func.func` with a `plumb_exec.family` attribute:
    `map`, `row`, `window`, `transform` or `contraction`. It holds fused linalg
    ops on tensors, and returns one tensor. Its `index` arguments are never
    negative. One of the family `chain` holds dispatches of others instead.

    The host function keeps the control flow (`scf.if`, `scf.for`, `scf.while`)
    and the serial code, which works on single elements. It first orders kernels
    with `dispatch`, on tensors. Planning memory turns that into `launch`, on
    buffers, and takes the function's arguments and results away:
    they become `input` and `output`.
  }];
  let useDefaultTypePrinterParser = 1;
}

def Exec_Buffer : TypeDef<Exec_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "the start of a dense row-major tensor in memory";
}

class Exec_Op<string mnemonic, list<Trait> traits = []>
    : Op<Exec_Dialect, mnemonic, traits>;

def Exec_SizedOp : Exec_Op<"sized", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Gives the open extents of a kernel's argument";
  let description = [{
    - (R1) There is a size for each `?`.
  }];
  let arguments = (ins AnyRankedTensor:$input, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$input `[` $sizes `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Exec_DispatchOp : Exec_Op<"dispatch", [Pure, AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel on tensors";
  let description = [{
    With `into`, the result has that tensor's elements wherever the kernel's
    result is `tensor.empty`, and takes over its memory if it can. So a
    concatenation is a chain of kernels that each write at an offset.

    - (R1) The arguments and the result have the kernel's types.
    - (R2) There is a size for each `?` of the result.
    - (R3) The `into` tensor has the result's type.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$arguments,
                       Variadic<Index>:$sizes, Optional<AnyRankedTensor>:$into);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $kernel `(` $arguments `)` (`sizes` `[` $sizes^ `]`)?
    (`into` `(` $into^ `:` type($into) `)`)? attr-dict `:`
    functional-type($arguments, $result)
  }];
  let hasVerifier = 1;
}

def Exec_CopyOp : Exec_Op<"copy", [AllTypesMatch<["input", "result"]>]> {
  let summary = "The same tensor, in memory of its own";
  let description = [{
    Appears only while memory is planned, where a tensor that is still needed
    would be overwritten or handed to a loop or a branch.
  }];
  let arguments = (ins AnyRankedTensor:$input);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def Exec_LaunchOp : Exec_Op<"launch", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel on buffers";
  let description = [{
    The last argument receives the result. `tasks` appears once the kernel is
    scheduled: it then takes a flat memref for each buffer, and the range of
    tasks to run as two more arguments.

    - (R1) There is a buffer for each of the kernel's tensors, and its scalars.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<AnyType>:$arguments,
                       Optional<Index>:$tasks);
  let assemblyFormat = [{
    $kernel `(` $arguments `)` (`tasks` $tasks^)? attr-dict `:` type($arguments)
  }];
}

def Exec_EnqueueOp : Exec_Op<"enqueue", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel on a device, after those enqueued before it";
  let description = [{
    A launch of a `gpu.func` in `groups` workgroups, which may be 0. The last
    buffer receives the result. The kernel's indices stay below `span`, which the
    host holds against the device's limit.

    - (R1) Each buffer has a size in bytes.
    - (R2) The kernel has an argument for each buffer and each scalar.
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Index:$groups, Index:$span,
                       Variadic<Exec_Buffer>:$buffers, Variadic<Index>:$bytes,
                       Variadic<I64>:$scalars);
  let assemblyFormat = [{
    $kernel `(` $buffers `)` `bytes` `[` $bytes `]` (`scalars` `[` $scalars^ `]`)?
    `groups` $groups `span` $span attr-dict
  }];
}

def Exec_AccessOp : Exec_Op<"access", [AttrSizedOperandSegments]> {
  let summary = "Brings tensors from the device, for host code to use";
  let description = [{
    Host code may then load from all of these buffers and store to `writes`, up
    to the next `enqueue`. Only what a kernel has changed is transferred.
  }];
  let arguments = (ins Variadic<Exec_Buffer>:$reads,
                       Variadic<Exec_Buffer>:$writes);
  let assemblyFormat = [{
    (`reads` `(` $reads^ `)`)? (`writes` `(` $writes^ `)`)? attr-dict
  }];
}

def Exec_InputOp : Exec_Op<"input", [Pure]> {
  let summary = "The memory and the extents of one of the model's inputs";
  let arguments = (ins I64Attr:$position);
  let results = (outs Exec_Buffer:$buffer, Variadic<Index>:$extents);
  let assemblyFormat = "$position attr-dict (`:` type($extents)^)?";
}

def Exec_OutputOp : Exec_Op<"output"> {
  let summary = "Tells the host where one of the model's results is";
  let arguments = (ins I64Attr:$position, Exec_Buffer:$buffer,
                       Variadic<Index>:$extents);
  let assemblyFormat = "$position `=` $buffer `[` $extents `]` attr-dict";
}

def Exec_ResultOp : Exec_Op<"result"> {
  let summary = "Asks the host for the memory of one of the model's results";
  let arguments = (ins I64Attr:$position, Index:$bytes);
  let results = (outs Exec_Buffer:$buffer);
  let assemblyFormat = "$position `bytes` $bytes attr-dict";
}

class Exec_AllocationOp<string mnemonic, string what> : Exec_Op<mnemonic> {
  let summary = "Asks the host for " # what;
  let arguments = (ins Index:$bytes);
  let results = (outs Exec_Buffer:$buffer);
  let assemblyFormat = "`bytes` $bytes attr-dict";
}

def Exec_ArenaOp : Exec_AllocationOp<"arena", "the working memory of this run">;
def Exec_HeapOp : Exec_AllocationOp<"heap", "a block of its heap">;

def Exec_ReleaseOp : Exec_Op<"release"> {
  let summary = "Gives a block of the heap back";
  let arguments = (ins Exec_Buffer:$buffer);
  let assemblyFormat = "$buffer attr-dict";
}

def Exec_EntropyOp : Exec_Op<"entropy"> {
  let summary = "Asks the host for new random bits";
  let results = (outs I64:$bits);
  let assemblyFormat = "attr-dict";
}

def Exec_WeightOp : Exec_Op<"weight", [Pure]> {
  let summary = "A constant, at an offset in the artifact's weights";
  let arguments = (ins I64Attr:$offset, ElementsAttr:$value);
  let results = (outs Exec_Buffer:$buffer);
  let assemblyFormat = "`at` $offset attr-dict $value";
}

def Exec_OffsetOp : Exec_Op<"offset", [Pure]> {
  let summary = "The buffer that starts some bytes into another";
  let arguments = (ins Exec_Buffer:$base, Index:$bytes);
  let results = (outs Exec_Buffer:$buffer);
  let assemblyFormat = "$base `[` $bytes `]` attr-dict";
}

def Exec_LoadOp : Exec_Op<"load"> {
  let summary = "Reads one element on the host";
  let arguments = (ins Arg<Exec_Buffer, "", [MemRead]>:$buffer, Index:$position);
  let results = (outs AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$result);
  let assemblyFormat = "$buffer `[` $position `]` attr-dict `:` type($result)";
}

def Exec_StoreOp : Exec_Op<"store"> {
  let summary = "Writes one element on the host";
  let arguments = (ins AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$value,
                       Arg<Exec_Buffer, "", [MemWrite]>:$buffer, Index:$position);
  let assemblyFormat =
      "$value `,` $buffer `[` $position `]` attr-dict `:` type($value)";
}

def Exec_DotKind : I32EnumAttr<"DotKind", "the factors in a word", [
    I32EnumAttrCase<"MixedBytes", 0, "u8_i8">,
    I32EnumAttrCase<"SignedBytes", 1, "i8">,
    I32EnumAttrCase<"Shorts", 2, "i16">,
    I32EnumAttrCase<"BFloats", 3, "bf16">]> {
  let cppNamespace = "::plumb::exec";
}

def Exec_DotOp : Exec_Op<"dot", [Pure, AllTypesMatch<["lhs", "rhs"]>,
    AllTypesMatch<["sums", "result"]>, AllShapesMatch<["lhs", "sums"]>]> {
  let summary = "Adds the products of narrow factors to each lane of a vector";
  let description = [{
    Appears in scheduled kernels. Each lane of `lhs` and of `rhs` is a word of two
    or four factors. Integer sums are exact, and wrap around; `bf16` may flush
    subnormal numbers to 0.
  }];
  let arguments = (ins Exec_DotKind:$kind, FixedVectorOfNonZeroRankOf<[I32]>:$lhs,
                       FixedVectorOfNonZeroRankOf<[I32]>:$rhs,
                       FixedVectorOfNonZeroRankOf<[I32, F32]>:$sums);
  let results = (outs FixedVectorOfNonZeroRankOf<[I32, F32]>:$result);
  let assemblyFormat =
      "$kind $lhs `,` $rhs `,` $sums attr-dict `:` type($lhs) `,` type($sums)";
}

#endif // PLUMB_DIALECT_EXEC_IR_EXECOPS_TD
