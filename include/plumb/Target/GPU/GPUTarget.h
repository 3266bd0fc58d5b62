// What the targets for GPUs share: the kernels in the `gpu` dialect, and host
// code for a processor. Each adds its own way out of that dialect.

#ifndef PLUMB_TARGET_GPU_GPUTARGET_H
#define PLUMB_TARGET_GPU_GPUTARGET_H

#include "plumb/Codegen/GPU/DeviceDescription.h"
#include "plumb/Runtime/DeviceProgram.h"
#include "plumb/Target/Target.h"

namespace plumb {

/// A value of `TargetOptions::gpu`.
struct GPUModel {
  llvm::StringLiteral name;
  codegen::DeviceDescription description;
};

class GPUTarget : public Target {
public:
  /// The first of `models` is the default.
  static llvm::Expected<std::unique_ptr<Target>>
  create(std::unique_ptr<GPUTarget> target, const TargetOptions &options,
         llvm::ArrayRef<GPUModel> models);

  llvm::StringRef getName() const override { return options.name; }
  llvm::StringRef getArchitecture() const override {
    return host->getArchitecture();
  }
  std::vector<std::string> getFeatures() const override {
    return host->getFeatures();
  }
  bool canEmit(CodeFormat format) const override {
    return format == getKernelFormat() || host->canEmit(format);
  }
  void addLayoutPasses(mlir::OpPassManager &passes) const override;
  void addSchedulePasses(mlir::OpPassManager &passes) const override;
  /// LLVM IR and assembly are those of the host's code.
  mlir::FailureOr<std::string> emitCode(mlir::ModuleOp module,
                                        CodeFormat format) const override;

protected:
  virtual CodeFormat getKernelFormat() const = 0;
  /// Consumes `module`, which holds one `gpu.module` whose math is expanded.
  /// Gives `program` its modules, only one if `asOne`, and completes its
  /// kernels, which are in the order of the functions.
  virtual mlir::LogicalResult compileKernels(mlir::ModuleOp module,
                                             runtime::DeviceProgram &program,
                                             bool asOne) const = 0;

  const GPUModel *model = nullptr;

private:
  TargetOptions options;
  std::unique_ptr<Target> host;
};

/// The bytes that a workgroup buffer of this type takes, with its alignment.
int64_t countSharedBytes(mlir::Type memref);

} // namespace plumb

#endif // PLUMB_TARGET_GPU_GPUTARGET_H
