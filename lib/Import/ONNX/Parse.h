// Parses an ONNX model, in its binary or its text form.

#ifndef PLUMB_LIB_IMPORT_ONNX_PARSE_H
#define PLUMB_LIB_IMPORT_ONNX_PARSE_H

#include "plumb/Import/Files.h"

#include "onnx/onnx_pb.h"

namespace plumb::onnx_import {

/// The model has a graph and an opset.
onnx::ModelProto parseFile(TensorBuilder &builder, llvm::StringRef path);
onnx::ModelProto parseBytes(TensorBuilder &builder, FileView file, bool isText);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_PARSE_H
