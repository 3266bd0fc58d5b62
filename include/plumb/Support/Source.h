// What the IR remembers of the source model: its nodes and its tensors' names.

#ifndef PLUMB_SUPPORT_SOURCE_H
#define PLUMB_SUPPORT_SOURCE_H

#include "mlir/IR/Location.h"

#include <string>

namespace plumb {

struct SourceNode {
  llvm::StringRef name;
  /// The op type in the source framework, or "input" or "weight".
  llvm::StringRef kind;

  /// "'conv0' (Conv)". Control characters in a name are escaped.
  std::string str() const;
};

/// `loc("conv0"("Conv"))`.
mlir::Location getSourceLocation(mlir::MLIRContext *context, SourceNode node);

/// The nodes that `loc` names, each once. A fused location has several, and IR
/// that was written by hand may have none.
llvm::SmallVector<SourceNode, 1> getSourceNodes(mlir::Location loc);

/// `name` between single quotes, safe to print on a terminal.
std::string quote(llvm::StringRef name);

// Attributes of the model function's arguments and results.

/// The tensor's name in the source model.
inline constexpr llvm::StringLiteral kNameAttr = "plumb.name";
/// A unit attribute on a signless integer tensor that was unsigned.
inline constexpr llvm::StringLiteral kUnsignedAttr = "plumb.unsigned";
/// The narrow type whose bits an `i8` tensor holds.
inline constexpr llvm::StringLiteral kElementAttr = "plumb.element";
/// The text of each extent, on a tensor whose type has lost its symbols.
inline constexpr llvm::StringLiteral kDimsAttr = "plumb.dims";

/// The external function `() -> i64` that gives lowered code new random bits.
inline constexpr llvm::StringLiteral kEntropyFunction = "plumb_entropy";

} // namespace plumb

#endif // PLUMB_SUPPORT_SOURCE_H
