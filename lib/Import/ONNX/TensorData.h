// ONNX's element types, and its ways to store a tensor's elements.

#ifndef PLUMB_LIB_IMPORT_ONNX_TENSORDATA_H
#define PLUMB_LIB_IMPORT_ONNX_TENSORDATA_H

#include "ExternalData.h"

#include "onnx/defs/schema.h"

namespace plumb::onnx_import {

/// The type for a `TensorProto::DataType`, or null if Plumb has none.
mlir::Type findElementType(mlir::MLIRContext *context, int64_t code);
mlir::Type requireElementType(TensorBuilder &builder, int64_t code);
int getTypeCode(mlir::Type element);
onnx::TypeProto getTypeProto(Tensor tensor);

using Formal = onnx::OpSchema::FormalParameter;
/// The last of `formals` stands for all further ones.
inline const Formal &getFormal(llvm::ArrayRef<Formal> formals, size_t index) {
  return formals[std::min(index, formals.size() - 1)];
}
/// Whether `formal` may be a tensor of the type `code`.
bool accepts(const Formal &formal, int code);
/// "float32, float16 or float64".
std::string listAccepted(const Formal &formal);

/// Zeros of `shape`, with `values` at `indices`. Those are positions in
/// row-major order, or rows of coordinates.
Tensor makeDense(Tensor values, Tensor indices, llvm::ArrayRef<Extent> shape);

class TensorReader {
public:
  TensorReader(TensorBuilder &builder, std::optional<std::string> modelPath)
      : builder(builder), external(builder, std::move(modelPath)) {}

  /// The constant that `proto` holds. Its data is moved out of it.
  Tensor read(onnx::TensorProto &proto, llvm::StringRef name);
  /// The constant of an attribute that holds one number or a list of them.
  Tensor read(const onnx::AttributeProto &attribute);

private:
  Tensor readBytes(onnx::TensorProto &proto, mlir::RankedTensorType type,
                   llvm::StringRef name);

  TensorBuilder &builder;
  ExternalData external;
};

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_TENSORDATA_H
