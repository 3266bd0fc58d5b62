// One model on its way through the compiler, with all that it owns.

#ifndef PLUMB_LIB_DRIVER_COMPILATION_H
#define PLUMB_LIB_DRIVER_COMPILATION_H

#include "plumb/Driver/Compiler.h"

#include "mlir/IR/Diagnostics.h"

namespace plumb {

/// Whether `path` names MLIR, as text or bytecode.
bool isMLIRFile(llvm::StringRef path);

class Compilation {
public:
  using Inspector = llvm::function_ref<void(llvm::ArrayRef<ImportLog::Tensor>)>;

  /// Loads and verifies the model, or throws `CompileError`. An `inspector`
  /// gets the tensors that an importer has met, in either case.
  Compilation(const std::string &path, const CompileOptions &options,
              Inspector inspector = nullptr);

  mlir::ModuleOp getModule() const { return *module; }
  const Target &getTarget() const { return *target; }

  /// Nothing for MLIR.
  const ImportLog &getLog() const { return log; }
  /// Reads the model's files once more.
  runtime::Source describeSource() const;

  /// Gives the run-time checks of a model that was imported their notes.
  void explainChecks();

  /// Ends a step: passes on its warnings, and throws its errors if it failed.
  void finishStep(mlir::LogicalResult result);

private:
  void record(mlir::Diagnostic &diagnostic);
  void import(Inspector inspector);
  void requireFixedShapes();

  const std::string path;
  const CompileOptions &options;
  std::unique_ptr<Target> target;
  ImportLog log;
  std::vector<Finding> errors, warnings;
  runtime::ErrorKind blame = runtime::ErrorKind::Input;
  mlir::MLIRContext context;
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

} // namespace plumb

#endif // PLUMB_LIB_DRIVER_COMPILATION_H
