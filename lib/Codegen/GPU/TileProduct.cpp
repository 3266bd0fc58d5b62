// The innermost loop of a contraction, on plain threads and on matrix cores.

#include "TileProduct.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;

namespace plumb::codegen::simt {

TileProduct::TileProduct(ThreadEmitter &emitter, const Tiling &tiling,
                         const Node *sum)
    : emitter(emitter), tiling(tiling), sum(sum) {
  exec::Index place = exec::delinearize(
      floorDiv(emitter.thread, tiling.onMatrixCores ? kFragmentThreads : 1),
      {tiling.slices, tiling.countWorkersDown(), tiling.countWorkersAcross()});
  slice = emitter.hoist(place[0]);
  down = emitter.hoist(place[1]);
  across = emitter.hoist(place[2]);
}

Values TileProduct::multiply(Value stages, const Extent &start, Values sums) {
  int64_t grain = tiling.getGrain();
  return emitter.unroll(
      tiling.countGrains(), std::move(sums),
      [&](const Extent &round, Values values) {
        Extent depth = (round * tiling.slices + slice) * grain;
        return multiplyGrain(stages, start + depth,
                             start + tiling.getRightStart() +
                                 depth * tiling.getRightStride(),
                             std::move(values));
      });
}

namespace {
/// A thread's rows, and its vectors of columns, lie between those of the other
/// threads. So neighbours read neighbouring banks, or the same address.
class ThreadProduct : public TileProduct {
public:
  ThreadProduct(ThreadEmitter &emitter, const Tiling &tiling, const Node *sum)
      : TileProduct(emitter, tiling, sum) {}

  Values start() override {
    return Values(tiling.workerRows * tiling.workerColumns,
                  emitter.emitConstant(emitter.builder.getZeroAttr(sum->type)));
  }

  void spill(const Values &sums, Value buffer) override {
    for (int64_t at = 0; at < std::ssize(sums); at += kVector)
      emitter.storeRun(ArrayRef(sums).slice(at, kVector), buffer,
                       slice * tiling.getSliceSize() +
                           getRow(at / tiling.workerColumns) *
                               tiling.getSumStride() +
                           getColumn(at % tiling.workerColumns));
  }

private:
  Extent getRow(int64_t own) { return own * tiling.countWorkersDown() + down; }
  /// `own` is the first of a vector.
  Extent getColumn(int64_t own) {
    return own * tiling.countWorkersAcross() + across * kVector;
  }

  Values multiplyGrain(Value stages, const Extent &left, const Extent &right,
                       Values sums) override {
    SmallVector<Values> lefts;
    for (int64_t row : llvm::seq(tiling.workerRows))
      lefts.push_back(emitter.loadRun(
          stages, left + getRow(row) * tiling.getLeftStride(), kVector));
    for (int64_t step : llvm::seq(kVector)) {
      Values rights;
      for (int64_t column = 0; column < tiling.workerColumns; column += kVector)
        rights.append(emitter.loadRun(
            stages, right + step * tiling.getRightStride() + getColumn(column),
            kVector));
      Value *total = sums.begin();
      for (const Values &row : lefts)
        for (Value factor : rights) {
          Value term =
              emitter.apply(sum->getElement()->op, {row[step], factor});
          *total = emitter.apply(sum->op, {*total, term});
          ++total;
        }
    }
    return sums;
  }
};

class SubgroupProduct : public TileProduct {
public:
  SubgroupProduct(ThreadEmitter &emitter, const Tiling &tiling, const Node *sum)
      : TileProduct(emitter, tiling, sum), builder(emitter.builder),
        height(tiling.workerRows / kFragment),
        width(tiling.workerColumns / kFragment) {}

  Values start() override {
    return Values(height * width,
                  gpu::SubgroupMmaConstantMatrixOp::create(
                      builder, getType(sum->type, "COp"),
                      emitter.emitConstant(builder.getZeroAttr(sum->type))));
  }

  void spill(const Values &sums, Value buffer) override {
    for (int64_t at : llvm::seq(height * width))
      gpu::SubgroupMmaStoreMatrixOp::create(
          builder, sums[at], buffer,
          emitter.emitIndex(slice * tiling.getSliceSize() +
                            getRow(at / width) * tiling.getSumStride() +
                            getColumn(at % width)),
          builder.getIndexAttr(tiling.getSumStride()), UnitAttr());
  }

private:
  static Type getType(Type element, StringRef role) {
    return gpu::MMAMatrixType::get({kFragment, kFragment}, element, role);
  }
  Extent getRow(int64_t own) { return (down * height + own) * kFragment; }
  Extent getColumn(int64_t own) { return (across * width + own) * kFragment; }

  Values multiplyGrain(Value stages, const Extent &left, const Extent &right,
                       Values sums) override {
    auto load = [&](StringRef role, const Extent &position, int64_t stride) {
      return gpu::SubgroupMmaLoadMatrixOp::create(
          builder, getType(getElementTypeOrSelf(stages), role), stages,
          emitter.emitIndex(position), builder.getIndexAttr(stride),
          UnitAttr());
    };
    Values rights;
    for (int64_t column : llvm::seq(width))
      rights.push_back(
          load("BOp", right + getColumn(column), tiling.getRightStride()));
    Value *total = sums.begin();
    for (int64_t row : llvm::seq(height)) {
      Value factor = load("AOp", left + getRow(row) * tiling.getLeftStride(),
                          tiling.getLeftStride());
      for (Value other : rights) {
        *total = gpu::SubgroupMmaComputeOp::create(
            builder, total->getType(), ValueRange{factor, other, *total});
        ++total;
      }
    }
    return sums;
  }

  ImplicitLocOpBuilder &builder;
  int64_t height, width;
};
} // namespace

std::unique_ptr<TileProduct> TileProduct::create(ThreadEmitter &emitter,
                                                 const Tiling &tiling,
                                                 const Node *sum) {
  if (tiling.onMatrixCores)
    return std::make_unique<SubgroupProduct>(emitter, tiling, sum);
  return std::make_unique<ThreadProduct>(emitter, tiling, sum);
}

} // namespace plumb::codegen::simt
