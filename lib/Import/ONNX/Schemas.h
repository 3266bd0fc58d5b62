// The schemas of ops: ONNX's own, and those that handlers declare for the rest.

#ifndef PLUMB_LIB_IMPORT_ONNX_SCHEMAS_H
#define PLUMB_LIB_IMPORT_ONNX_SCHEMAS_H

#include "Node.h"

namespace plumb::onnx_import {

/// The key of a node's handler: `Relu`, or `com.microsoft::Gelu` outside the
/// default domain.
std::string getHandlerKey(const onnx::NodeProto &node);

/// An op that ONNX has no schema for. Both lists are words between spaces:
///
///   {.inputs = "X:float bias?:float", .attributes = "alpha:float=1.702"}
struct Declaration {
  /// `name`, with `?` if it is optional or `...` if it is variadic. `:float` or
  /// `:int` restricts its elements.
  llvm::StringRef inputs;
  /// `name:type`, with a type of ONNX's text syntax, and any `=default`. The
  /// handler's getters report one that is missing. Others are refused.
  llvm::StringRef attributes = "";
  /// The most that a node may have.
  int outputs = 1;
};

/// Adds `handler` under `key`, for the opsets in which ONNX lacks the op. Its
/// nodes have version 1.
void declare(HandlerTable &table, llvm::StringRef key,
             const Declaration &declaration, Handler handler);

/// The schema for `node` in that version of its domain, or null.
const onnx::OpSchema *findSchema(const onnx::NodeProto &node, int version);

} // namespace plumb::onnx_import

#endif // PLUMB_LIB_IMPORT_ONNX_SCHEMAS_H
