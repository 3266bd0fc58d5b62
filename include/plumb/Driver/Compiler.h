// Checks and compiles model files. The command and Python are thin over this.
//
// A model is ONNX, TensorFlow, or MLIR of any phase. Every failure throws
// `runtime::Error`. Any number of threads may compile at once.

#ifndef PLUMB_DRIVER_COMPILER_H
#define PLUMB_DRIVER_COMPILER_H

#include "plumb/Explain/Finding.h"
#include "plumb/Explain/Flops.h"
#include "plumb/Runtime/Model.h"
#include "plumb/Target/Target.h"

namespace plumb {

/// The failure of a model that was read, with all of its independent faults.
class CompileError : public runtime::Error {
public:
  CompileError(runtime::ErrorKind kind, std::vector<Finding> all);
  /// For a failure that has only a message.
  explicit CompileError(const runtime::Error &error);

  std::vector<Finding> findings;
};

struct CompileOptions {
  ImportOptions import;
  TargetOptions target;
  /// Refuses a model that has an input with an open extent.
  bool needsFixedShapes = false;
  /// Gets each warning, on the calling thread.
  std::function<void(const Finding &)> warn = [](const Finding &) {};

  /// Adds `NAME=SHAPE`.
  void addInputShape(llvm::StringRef spec);
  /// Adds `NAME=VALUE` or `NAME=FILE.npy`.
  void addBinding(llvm::StringRef spec);
  /// Binds a copy of `value`.
  void bind(const std::string &name, const runtime::TensorView &value);
};

/// What runs where, for a target with a device.
struct Placement {
  /// The launches of kernels, each counted once however often it runs.
  int64_t kernels = 0;
  /// The nodes that read or write tensors on the host.
  std::vector<std::string> hostNodes;
};

struct CheckReport {
  runtime::Signature signature;
  /// What each run will check of the open extents, and for which node.
  std::vector<std::string> requirements;
  /// The elements of the weights, other than scalars, indices and masks.
  int64_t parameters = 0;
  Flops flops;
  std::optional<Placement> placement;
};

/// Goes as far as it can without generating code.
CheckReport check(const std::string &path, const CompileOptions &options);

struct InnerTensor {
  /// For a list, that of its elements, with "list" as its container.
  runtime::TensorSpec spec;
  /// As `SourceNode::kind`.
  std::string kind;
  /// If not, a fault has left only its name.
  bool isKnown = true;
};

struct InspectReport {
  /// Those outside branches and loops, each after the ones it is made from.
  std::vector<InnerTensor> tensors;
  std::vector<Finding> errors;
};

/// Lists the tensors whose names match `pattern`, which is a glob or any part
/// of a name. Throws for a broken model only if it has no tensors to show.
InspectReport inspect(const std::string &path, const CompileOptions &options,
                      llvm::StringRef pattern);

/// The compiler's own memory has been released when this returns.
runtime::Artifact compile(const std::string &path,
                          const CompileOptions &options);

enum class EmitKind : uint8_t {
  Artifact,
  Plumb,
  Linalg,
  Kernels,
  LLVM,
  Assembly,
  SPIRV,
  PTX
};

/// Writes as `runtime::writeFile` does. MLIR keeps its locations and weights,
/// and is bytecode if `output` ends in ".mlirbc".
void compileToFile(const std::string &path, const CompileOptions &options,
                   EmitKind kind, const std::string &output);

/// Throws if writing `output` would replace the model at `path`.
void requireOtherFile(const std::string &path, const std::string &output);

/// What to tell the user after a failure that no model should cause.
inline constexpr llvm::StringLiteral kInternalFaultNote =
    "Plumb is at fault here; please report this with the model";

} // namespace plumb

#endif // PLUMB_DRIVER_COMPILER_H
