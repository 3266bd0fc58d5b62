// The model function's arguments and results, which are all tensors.
//
// A sequence or an optional `s` takes up to three, one after another:
//
//   s.values    the elements, flattened and joined
//   s.shapes    a row of extents for each element, filled up with -1
//   s.present   for an optional sequence, whether there is one

#ifndef PLUMB_LIB_IMPORT_ONNX_SIGNATURE_H
#define PLUMB_LIB_IMPORT_ONNX_SIGNATURE_H

#include "Flow.h"

#include "plumb/Import/ModelBuilder.h"

namespace plumb::onnx_import {

/// The type and the shape of an input are those of its elements.
struct Input : DeclaredInput {
  bool isSequence = false, isOptional = false;
};

class Signature {
public:
  explicit Signature(ModelBuilder &builder) : builder(builder) {}

  Data addInputs(llvm::ArrayRef<Input> inputs);
  mlir::OwningOpRef<mlir::ModuleOp> finish(llvm::ArrayRef<std::string> names,
                                           const Data &outputs);

private:
  ModelBuilder &builder;
  /// The kind of container that an argument begins, by name.
  llvm::StringMap<llvm::StringRef> containers;
};

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_SIGNATURE_H
