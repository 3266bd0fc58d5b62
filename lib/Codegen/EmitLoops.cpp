// The emitter's indices and control flow.

#include "plumb/Codegen/Emitter.h"

#include "plumb/Support/ExtentBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;

Extent Emitter::name(Value value, Interval range) {
  std::string symbol = "%" + std::to_string(symbols.size());
  symbols[symbol] = value;
  return Extent::symbol(symbol, range);
}

Extent Emitter::hoist(const Extent &extent) {
  if (extent.isConstant() || extent.getSymbol())
    return extent;
  Interval range = extent.getRange();
  if (range.low < 0 && extent.isNeverNegative())
    range.low = 0;
  return name(emitIndex(extent), range);
}

Value Emitter::emitIndex(const Extent &extent) {
  return buildExtent(builder, builder.getLoc(), builder.getIndexType(), extent,
                     [&](StringRef symbol) {
                       Value value = symbols.lookup(symbol);
                       return value ? value
                                    : outer.lookup(extents.getValue(symbol));
                     });
}

Value Emitter::emitInside(ArrayRef<Extent> guards) {
  Value inside = emitConstant(builder.getBoolAttr(true));
  for (const Extent &guard : guards)
    if (!guard.isNeverNegative())
      inside = builder.createOrFold<arith::AndIOp>(emitGuard(guard, 1), inside);
  return inside;
}

Values Emitter::repeat(const Extent &count, Values carried, Body body) {
  Interval range = count.getRange();
  if (range.high <= 1)
    return when(count - 1, std::move(carried),
                [&](Values values) { return body(0, std::move(values)); });
  if (range.high != Interval::kInfinity)
    --range.high;
  return scf::ForOp::create(
             builder, emitIndex(0), emitIndex(count), emitIndex(1), carried,
             [&](OpBuilder &inner, Location, Value variable,
                 ValueRange values) {
               OpBuilder::InsertionGuard guard(builder);
               builder.restoreInsertionPoint(inner.saveInsertionPoint());
               scf::YieldOp::create(
                   builder, body(name(variable, {0, range.high}), values));
             })
      .getResults();
}

void Emitter::repeat(const Extent &count,
                     function_ref<void(const Extent &)> body) {
  repeat(count, {}, [&](const Extent &iteration, const Values &) {
    body(iteration);
    return Values();
  });
}

Values Emitter::when(ArrayRef<Extent> guards, Values carried,
                     function_ref<Values(Values)> body) {
  if (llvm::any_of(guards, [](auto &g) { return (-g - 1).isNeverNegative(); }))
    return carried;
  if (llvm::all_of(guards, [](auto &g) { return g.isNeverNegative(); }))
    return body(std::move(carried));
  auto branch = scf::IfOp::create(builder, ValueRange(carried).getTypes(),
                                  emitInside(guards), /*addThenBlock=*/true,
                                  /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, carried);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, body(std::move(carried)));
  return branch.getResults();
}

Values Emitter::nest(ArrayRef<Loop> loops, ArrayRef<Span> spans,
                     const Point &point, Values carried, PointBody body) {
  if (loops.empty())
    return body(point, std::move(carried));
  Span span = spans.empty() ? Span{0, loops.front().extent} : spans.front();
  return repeat(span.size, std::move(carried), [&](auto &at, Values values) {
    return nest(loops.drop_front(), spans.drop_front(spans.empty() ? 0 : 1),
                point.at(loops.front(), span.begin + at), std::move(values),
                body);
  });
}

Values Emitter::forEachChunk(const Loop &loop, const Span &span, int64_t lanes,
                             int64_t unroll, Values carried, ChunkBody body) {
  auto cover = [&](const Extent &begin, int64_t size, Values values) {
    SmallVector<Chunk> chunks;
    for (int64_t done = 0; done < size; done += lanes)
      chunks.push_back({begin + done, std::min(lanes, size - done)});
    return chunks.empty() ? values : body(chunks, std::move(values));
  };
  Extent begin = span.begin, left = span.size;
  auto coverBy = [&](int64_t step) {
    Extent count = hoist(floorDiv(left, step));
    carried = repeat(count, carried, [&](const Extent &at, Values values) {
      return cover(begin + at * step, step, std::move(values));
    });
    begin += count * step;
    left = mod(span.size, step);
  };

  coverBy(lanes * unroll);
  if (std::optional<int64_t> size = left.getConstant())
    return cover(begin, *size, carried);
  if (std::optional<int64_t> tail =
          mod(loop.extent, lanes * unroll).getConstant())
    return *tail == 0 ? carried : when(left - 1, carried, [&](Values values) {
      return cover(loop.extent - *tail, *tail, std::move(values));
    });
  if (unroll > 1)
    coverBy(lanes);
  return when(left - 1, carried, [&](Values values) {
    return body(Chunk{begin, lanes, hoist(left)}, std::move(values));
  });
}
