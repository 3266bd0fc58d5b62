// From the LLVM dialect to machine code.

#ifndef PLUMB_LIB_TARGET_CPU_MACHINECODE_H
#define PLUMB_LIB_TARGET_CPU_MACHINECODE_H

#include "Processor.h"
#include "plumb/Target/Target.h"

namespace plumb::cpu {

/// Replaces each `plumb_exec.dot`.
std::unique_ptr<mlir::Pass> createLowerDotsPass(const Processor &processor);

llvm::Expected<std::string> emitMachineCode(mlir::ModuleOp module,
                                            const Processor &processor,
                                            CodeFormat format);

/// The section that must come first in an image.
inline constexpr llvm::StringLiteral kEntrySection = ".entry";

/// Links ELF objects that import nothing into a flat image.
llvm::Expected<std::string> linkImage(llvm::ArrayRef<std::string> objects);

} // namespace plumb::cpu

#endif // PLUMB_LIB_TARGET_CPU_MACHINECODE_H
