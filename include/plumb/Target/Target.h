// What the driver needs from a back end, and the list of back ends.

#ifndef PLUMB_TARGET_TARGET_H
#define PLUMB_TARGET_TARGET_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/Error.h"

namespace plumb {

/// The narrowest type that the operands of float32 products may be rounded to.
enum class Precision : uint8_t { F32, F16, BF16 };
inline constexpr std::pair<const char *, Precision> kPrecisions[] = {
    {"f32", Precision::F32},
    {"f16", Precision::F16},
    {"bf16", Precision::BF16}};

struct TargetOptions {
  std::string name = "cpu";
  /// For a target with a device, a kind of it; empty means its default.
  std::string gpu;
  /// A processor that the target knows; empty means its default.
  std::string cpu;
  Precision precision = Precision::F32;
};

enum class CodeFormat : uint8_t {
  /// What an artifact holds: flat, position independent, entry at offset 0.
  Image,
  LLVM,
  Assembly,
  /// Of a device's kernels.
  SPIRV,
  PTX
};

class Target {
public:
  virtual ~Target() = default;

  /// As an artifact records them.
  virtual llvm::StringRef getName() const = 0;
  virtual llvm::StringRef getArchitecture() const = 0;
  virtual std::vector<std::string> getFeatures() const = 0;

  virtual bool canEmit(CodeFormat format) const {
    return format != CodeFormat::SPIRV && format != CodeFormat::PTX;
  }

  /// Passes on linalg that choose layouts, before kernels are formed.
  virtual void addLayoutPasses(mlir::OpPassManager &passes) const = 0;
  /// Passes on kernels and their dispatches, before memory is planned.
  virtual void addFusionPasses(mlir::OpPassManager &passes) const {}
  /// Passes from kernels with planned memory to scheduled kernels.
  virtual void addSchedulePasses(mlir::OpPassManager &passes) const = 0;
  /// Consumes the scheduled module. Failures are reported as diagnostics.
  virtual mlir::FailureOr<std::string> emitCode(mlir::ModuleOp module,
                                                CodeFormat format) const = 0;
};

/// The error says which names would do.
llvm::Expected<std::unique_ptr<Target>>
createTarget(const TargetOptions &options);

} // namespace plumb

#endif // PLUMB_TARGET_TARGET_H
