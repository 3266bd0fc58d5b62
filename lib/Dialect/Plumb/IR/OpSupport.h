// What the op families share with each other and with generated code.

#ifndef PLUMB_LIB_DIALECT_PLUMB_IR_OPSUPPORT_H
#define PLUMB_LIB_DIALECT_PLUMB_IR_OPSUPPORT_H

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"

namespace plumb {

mlir::ParseResult parseExtent(mlir::AsmParser &parser, Extent &result);

mlir::RankedTensorType inferElementwise(Rule &rule, mlir::ValueRange operands,
                                        ElementClass accepted);
mlir::ParseResult parseArithmetic(mlir::OpAsmParser &parser,
                                  mlir::OperationState &state);
void printArithmetic(mlir::OpAsmPrinter &printer, mlir::Operation *op);
mlir::OpFoldResult foldArithmetic(mlir::Operation *op,
                                  llvm::ArrayRef<mlir::Attribute> operands);

/// The type of the sums of a matmul or a convolution, or null after an error.
mlir::Type inferProductType(Rule &rule, mlir::Value lhs, mlir::Value rhs);

/// What a reduction of `kind` makes of two elements, or null if it is unknown.
mlir::Attribute combineElements(ReduceKind kind, mlir::Type type,
                                mlir::Attribute lhs, mlir::Attribute rhs);

/// The elements of a constant, in row-major order. Each is an `IntegerAttr`, a
/// `FloatAttr`, or an `ExtentsAttr` with one open extent.
using Elements = llvm::SmallVector<mlir::Attribute>;

/// Nothing unless `constant` is one, and small enough to fold.
std::optional<Elements> getElements(mlir::Attribute constant);
mlir::Attribute getElement(mlir::Type type, const Extent &extent);
/// The bits of an integer or a float, and the way back.
llvm::APInt getBits(mlir::Attribute element);
mlir::Attribute getElementWithBits(mlir::Type type, const llvm::APInt &bits);

/// Nothing for a float, or for an unsigned value.
std::optional<Extent> getElementExtent(mlir::Attribute element);

/// The constant of `type` whose elements `compute` gives by row-major position.
/// Null if `type` is too large to fold, or if an element is null.
mlir::Attribute tabulate(mlir::RankedTensorType type,
                         llvm::function_ref<mlir::Attribute(int64_t)> compute);

/// `input`, if it has the type of `op`'s result and so can stand for it.
mlir::OpFoldResult foldTo(mlir::Operation *op, mlir::Value input);

} // namespace plumb

#endif // PLUMB_LIB_DIALECT_PLUMB_IR_OPSUPPORT_H
