// Fits contractions of narrow types to a processor's dot-product instructions,
// each of which multiplies the factors in two 32-bit words and adds them up.

#ifndef PLUMB_LIB_CODEGEN_VECTOR_DOTPRODUCTS_H
#define PLUMB_LIB_CODEGEN_VECTOR_DOTPRODUCTS_H

#include "plumb/Codegen/TargetDescription.h"
#include "plumb/Dialect/Exec/Analysis/ExtentAnalysis.h"

namespace plumb::codegen {

/// Gives the operands of `op` the types that an instruction takes, and fills up
/// its last reduction loop to whole words. Returns the factors in a word, or 1
/// if no instruction fits.
int64_t prepareDotProducts(mlir::linalg::GenericOp op,
                           const TargetDescription &target,
                           exec::ExtentAnalysis &extents);

} // namespace plumb::codegen

#endif // PLUMB_LIB_CODEGEN_VECTOR_DOTPRODUCTS_H
