// Writes what one thread of a GPU does.
//
// Arithmetic is scalar, as on the hardware. Vectors appear only in loads and
// stores, where a thread takes a run of neighbouring elements.

#ifndef PLUMB_LIB_CODEGEN_GPU_THREADEMITTER_H
#define PLUMB_LIB_CODEGEN_GPU_THREADEMITTER_H

#include "plumb/Codegen/Emitter.h"
#include "plumb/Codegen/GPU/DeviceDescription.h"

#include <map>

namespace plumb::codegen::simt {

/// Neighbouring iterations of a loop.
struct Run {
  Loop loop;
  llvm::SmallVector<Point, 0> points;

  /// Run number `index` among those of `width` that make up `loops`, around
  /// which are the loops of `point`. `width` must divide the last loop.
  Run(const Point &point, llvm::ArrayRef<Loop> loops, const Extent &index,
      int64_t width);
  Run at(const Point &other) const;
};

/// `point`, at iteration `index` of all `loops` together.
Point pick(const Point &point, llvm::ArrayRef<Loop> loops, const Extent &index);

/// The longest run, a power of two up to `most`, that divides the last loop.
int64_t findWidth(llvm::ArrayRef<Loop> loops, int64_t most = 4);
Extent countRuns(llvm::ArrayRef<Loop> loops, int64_t width);

/// An integer of `bits` that holds the bits of `value`, and back.
mlir::Value toBits(mlir::ImplicitLocOpBuilder &builder, mlir::Value value,
                   unsigned bits);
mlir::Value fromBits(mlir::ImplicitLocOpBuilder &builder, mlir::Value bits,
                     mlir::Type type);

class ThreadEmitter : public Emitter {
public:
  /// What the host computes: the kernel's scalar `source`, or else `extent`.
  struct Parameter {
    mlir::Value source;
    Extent extent;
    mlir::BlockArgument argument;
  };

  /// `output` is the last argument of the block that `builder` is in. That gets
  /// more arguments, in any order, for parameters and for workgroup memory.
  ThreadEmitter(mlir::ImplicitLocOpBuilder &builder, const Formula &formula,
                exec::ExtentAnalysis &extents, const mlir::IRMapping &buffers,
                mlir::Value output, const DeviceDescription &device,
                int64_t threads);

  /// This thread's number in its workgroup.
  Extent thread;
  llvm::SmallVector<Parameter, 0> parameters;
  llvm::SmallVector<mlir::BlockArgument> sharedBuffers;

  mlir::Value emitIndex(const Extent &extent) override;
  /// The workgroup's number, which may be `count` or more in the last row.
  Extent emitGroup(const Extent &count);
  /// As `repeat`, but without a loop if `count` is small.
  Values unroll(const Extent &count, Values carried, Body body);

  /// Reads what `node` needs of memory, but for what depends on a reduction.
  void preload(const Node *node, Run &run);
  using Emitter::evaluate;
  Values evaluate(const Node *node, Run &run);
  /// Stores the formula's results, where none of the `guards` is negative.
  void finish(Run &run, llvm::ArrayRef<Extent> guards = {});

  /// `position` must be a multiple of the number of elements.
  Values loadRun(mlir::Value buffer, const Extent &position, int64_t width);
  void storeRun(llvm::ArrayRef<mlir::Value> values, mlir::Value buffer,
                const Extent &position);

  /// Workgroup memory. All requests for one type get the same.
  mlir::Value getShared(mlir::Type type, int64_t count);
  void emitBarrier();
  /// The `value` of the thread whose number differs in the bits of `mask`.
  mlir::Value shuffle(mlir::Value value, int64_t mask);

private:
  mlir::Value compute(const Node *node, Point &point) override;
  mlir::Value getParameter(mlir::Value source, const Extent &extent,
                           unsigned bits);
  Extent localize(const Extent &extent);
  Extent localize(const AtomRef &atom);
  mlir::Value emitWide(const Extent &extent);
  mlir::Value applyWide(const Node *node, Point &point);
  bool isContiguous(const Extent &position, llvm::ArrayRef<Extent> guards,
                    Run &run);
  Values load(const Node *node, Point &point, int64_t width);

  const DeviceDescription &device;
  std::map<Extent, Extent, Extent::Less> passed;
};

} // namespace plumb::codegen::simt

#endif // PLUMB_LIB_CODEGEN_GPU_THREADEMITTER_H
