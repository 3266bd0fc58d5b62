// Makes Plumb's dialects, passes and pipelines known to MLIR.

#include "plumb/Driver/Registration.h"

#include "plumb/Codegen/GPU/Passes.h"
#include "plumb/Codegen/Vector/Passes.h"
#include "plumb/Conversion/ExecToLLVM/Passes.h"
#include "plumb/Conversion/LinalgToExec/Passes.h"
#include "plumb/Conversion/PlumbToLinalg/Passes.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "plumb/Dialect/Exec/Transforms/Passes.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Dialect/Plumb/Transforms/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

void plumb::registerDialects(DialectRegistry &registry) {
  registry.insert<PlumbDialect, exec::ExecDialect>();
  registry.insert<affine::AffineDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
                  LLVM::LLVMDialect, linalg::LinalgDialect, math::MathDialect,
                  memref::MemRefDialect, scf::SCFDialect, tensor::TensorDialect,
                  vector::VectorDialect>();
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
}

void plumb::registerPasses() {
  registerPlumbTransformsPasses();
  PassPipelineRegistration<>("plumb-optimize",
                             "Simplifies the graph and makes it channels-last",
                             buildOptimizePipeline);
  registerPlumbToLinalgPasses();
  PassPipelineRegistration<>("plumb-to-linalg",
                             "Lowers plumb to upstream dialects on tensors",
                             buildToLinalgPipeline);
  registerLinalgToExecPasses();
  registerExecTransformsPasses();
  registerVectorCodegenPasses();
  registerGPUCodegenPasses();
  registerExecToLLVMPasses();
}
