// The steps through LLVM that other targets share with this one.

#ifndef PLUMB_TARGET_CPU_LLVM_H
#define PLUMB_TARGET_CPU_LLVM_H

#include "mlir/IR/DialectRegistry.h"
#include "llvm/Target/TargetMachine.h"

namespace plumb::cpu {

/// Upstream's conversions to the LLVM dialect, and its translation.
void registerLLVMConversions(mlir::DialectRegistry &registry);

llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(const llvm::Twine &triple, llvm::StringRef processor,
              llvm::StringRef features = "");

/// Makes `module` one for `machine`, and runs `pipeline`, in the syntax of
/// `opt -passes`.
llvm::Error optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     llvm::StringRef pipeline);

llvm::Expected<std::string> generateCode(llvm::Module &module,
                                         llvm::TargetMachine &machine,
                                         llvm::CodeGenFileType type);

} // namespace plumb::cpu

#endif // PLUMB_TARGET_CPU_LLVM_H
