// The state of one function's lowering, and what the op families share.

#ifndef PLUMB_LIB_CONVERSION_PLUMBTOLINALG_LOWERING_H
#define PLUMB_LIB_CONVERSION_PLUMBTOLINALG_LOWERING_H

#include "plumb/Dialect/Plumb/IR/PlumbOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

#include <deque>
#include <map>
#include <set>

namespace plumb::lowering {

/// A scalar or tensor type without its signedness and its encoding. A narrow
/// type becomes the `i8` that holds its bits.
mlir::Type lowerType(mlir::Type type);
/// The same for a constant. A resource's data is shared.
mlir::TypedAttr lowerConstant(mlir::TypedAttr constant);

/// Whether a tensor of this shape has no elements in any run.
inline bool isEmpty(llvm::ArrayRef<Extent> shape) {
  return llvm::is_contained(shape, 0);
}

using Subscripts = llvm::SmallVector<mlir::AffineExpr>;

/// A lowered tensor, and the element of it that a loop nest touches.
struct Access {
  mlir::Value tensor;
  Subscripts subscripts;
};

using Iterators = llvm::SmallVector<mlir::utils::IteratorType>;
/// `parallel` loops, and then `reduction` loops.
Iterators getIterators(int64_t parallel, int64_t reduction);

/// Builds a loop nest's result from one element of each operand.
using Body = llvm::function_ref<mlir::Value(mlir::ValueRange)>;

using Values = llvm::SmallVector<mlir::Value>;
/// Builds the next values that a loop carries.
using Step = llvm::function_ref<Values(mlir::ValueRange)>;

/// Appends upstream ops to a block. Element types may be given as `plumb` has
/// them. Values are lowered ones, unless they are named `original`.
class Lowering : public mlir::ImplicitLocOpBuilder {
public:
  Lowering(mlir::Location loc, mlir::Block *block)
      : ImplicitLocOpBuilder(loc, block, block->end()) {
    scopes.emplace_back().block = block;
  }

  template <typename Op, typename... Args>
  mlir::Value make(Args &&...args) {
    return createOrFold<Op>(std::forward<Args>(args)...);
  }

  // Values of the original function.

  mlir::IRMapping &getMapping() { return mapping; }
  mlir::Value get(mlir::Value original);
  /// Also casts to `shape`, which must be its shape at run time.
  mlir::Value get(mlir::Value original, llvm::ArrayRef<Extent> shape);
  /// The values that stand for each list.
  llvm::DenseMap<mlir::Value, Values> lists;

  // Extents. A symbol has its value until the current region ends.

  /// False if the symbol already has a value.
  bool bind(llvm::StringRef symbol, mlir::Value argument, int64_t axis);
  /// Gives `symbol` the `index` value, or checks that it has it already.
  void define(const Extent &symbol, mlir::Value value);
  /// A new symbol for an `index` that is not negative.
  Extent adopt(mlir::Value value);
  /// The extent as an `index`, computed once and outside any loop nest.
  mlir::Value size(const Extent &extent);
  llvm::SmallVector<mlir::OpFoldResult> sizes(llvm::ArrayRef<Extent> extents);

  /// Whether an error has been reported.
  bool hasFailed = false;

  // Run-time checks. Each message gets the source node's name in front.

  void check(mlir::Value holds, const llvm::Twine &message);
  void check(const Requirement &requirement);
  /// Holds an open shape to the limit on elements, so that no product of its
  /// extents can wrap around.
  void checkCount(llvm::ArrayRef<Extent> shape);
  /// Fails the run if `isFault` holds for any element.
  void checkElements(mlir::Value original, const llvm::Twine &message,
                     llvm::function_ref<mlir::Value(mlir::Value)> isFault);

  // Scalars.

  mlir::Value constant(mlir::TypedAttr value);
  mlir::Value integer(mlir::Type type, int64_t value);
  mlir::Value real(mlir::Type type, double value);
  /// Converts as `plumb.cast` does; the types say which side is unsigned.
  mlir::Value convert(mlir::Value value, mlir::Type from, mlir::Type to);
  /// A float as the integer `to`, rounded toward zero and into its range.
  mlir::Value saturate(mlir::Value value, mlir::Type to);
  /// Clears the bits of a byte that an element of the narrow `type` lacks.
  mlir::Value dropHighBits(mlir::Value byte, mlir::Type type);
  /// What `kind` makes of two elements of `type`, in one op.
  mlir::Value combine(ReduceKind kind, mlir::Type type, mlir::Value lhs,
                      mlir::Value rhs);
  /// The element that `combine` ignores.
  mlir::Value neutral(ReduceKind kind, mlir::Type type);
  /// The position in the loop `loop` of the nest that is being built.
  mlir::Value index(int64_t loop);
  llvm::SmallVector<mlir::Value> indices(int64_t count);
  /// The nearest of the `extent` positions of an axis.
  mlir::Value clamp(mlir::Value position, const Extent &extent);

  // Tensors.

  mlir::RankedTensorType getType(llvm::ArrayRef<Extent> shape,
                                 mlir::Type element);
  mlir::Value empty(llvm::ArrayRef<Extent> shape, mlir::Type element);
  mlir::Value emptyLike(mlir::Value original);
  mlir::Value fill(llvm::ArrayRef<Extent> shape, mlir::Value scalar);
  mlir::Value cast(mlir::Value tensor, llvm::ArrayRef<Extent> shape);
  mlir::Value reshape(mlir::Value tensor, llvm::ArrayRef<Extent> from,
                      llvm::ArrayRef<Extent> to);
  mlir::Value slice(mlir::Value tensor, llvm::ArrayRef<Extent> starts,
                    llvm::ArrayRef<Extent> shape);
  /// `tensor`, with `part` of `shape` written over it.
  mlir::Value update(mlir::Value tensor, llvm::ArrayRef<Extent> starts,
                     mlir::Value part, llvm::ArrayRef<Extent> shape);
  /// Surrounds a tensor of `shape` with `scalar`.
  mlir::Value pad(mlir::Value tensor, llvm::ArrayRef<Extent> shape,
                  llvm::ArrayRef<Extent> low, llvm::ArrayRef<Extent> high,
                  mlir::Value scalar);

  // Loop nests.

  /// The first `count` loops, in order.
  Subscripts loops(int64_t count);
  Access whole(mlir::Value tensor) { return {tensor, loops(getRank(tensor))}; }
  /// `body` gets the output's element after those of the inputs.
  mlir::Value generic(llvm::ArrayRef<Access> inputs, const Access &output,
                      const Iterators &iterators, Body body);
  /// One parallel loop for each axis of `output`.
  mlir::Value map(llvm::ArrayRef<Access> inputs, mlir::Value output, Body body);

  // Control flow.

  Values branch(mlir::Value condition, llvm::function_ref<Values()> onTrue,
                llvm::function_ref<Values()> onFalse);
  Values loop(llvm::ArrayRef<mlir::Value> inits, Body condition, Step body);
  /// `body` also gets the number of steps before it.
  Values repeat(mlir::Value count, llvm::ArrayRef<mlir::Value> inits,
                llvm::function_ref<Values(mlir::Value, mlir::ValueRange)> body);

private:
  /// A block that is being built, and what it has computed and checked.
  struct Scope {
    mlir::Block *block;
    std::map<Extent, mlir::Value, Extent::Less> extents;
    std::set<Extent, Extent::Less> knownZero, knownNotNegative, knownCounts;
  };

  mlir::OpBuilder appendTo(mlir::Block *block) const;
  /// Null unless the current block or one around it has computed `extent`.
  mlir::Value find(const Extent &extent) const;
  mlir::Value lookupSymbol(llvm::StringRef name);
  void buildRegion(mlir::Region &region, mlir::TypeRange arguments,
                   llvm::function_ref<void(mlir::ValueRange)> build);
  void buildYieldingRegion(mlir::Region &region, mlir::TypeRange arguments,
                           Step step);

  /// The function's block comes first.
  std::deque<Scope> scopes;
  mlir::IRMapping mapping;
  size_t adopted = 0;
};

/// The type in which elements of `type` are summed or multiplied.
mlir::Type getAccumulatorType(mlir::Type type);

/// A tensor of `shape` that holds sums of products. Its loops come first, and
/// `reductions` more follow. `multiply` gives a product in the accumulator's
/// type.
mlir::Value sumProducts(Lowering &l, llvm::ArrayRef<Access> inputs,
                        llvm::ArrayRef<Extent> shape, int64_t reductions,
                        mlir::Type element, Body multiply);
/// The same for the two operands of `op`, a matmul or a convolution.
mlir::Value contract(Lowering &l, const Access &input, const Access &weight,
                     llvm::ArrayRef<Extent> shape, int64_t reductions,
                     mlir::Operation *op);
/// A matmul whose right operand `isDecodedInPlace`.
mlir::Value multiplyByCodes(Lowering &l, MatMulOp op, DequantizeOp weights);

/// The position that an element of the indices names, if it is in range.
mlir::Value resolveIndex(Lowering &l, mlir::Value element,
                         const Extent &extent);
std::string describeIndexFault(int64_t axis, const Extent &extent);

size_t countListParts(ListType type);
/// The values that stand for a list, in the types that one of `length` has.
Values getListParts(Lowering &l, mlir::Value original, const Extent &length);
void setListParts(Lowering &l, mlir::Value original, Values parts);

// Each gives the value that stands for the op's result, which is not empty.

mlir::Value lower(Lowering &l, ConstantOp op);
mlir::Value lower(Lowering &l, ExtentsOp op);
mlir::Value lower(Lowering &l, IotaOp op);
mlir::Value lowerElementwise(Lowering &l, mlir::Operation *op);
mlir::Value lower(Lowering &l, BroadcastOp op);
mlir::Value lower(Lowering &l, ReshapeOp op);
mlir::Value lower(Lowering &l, TransposeOp op);
mlir::Value lower(Lowering &l, SliceOp op);
mlir::Value lower(Lowering &l, UpdateSliceOp op);
mlir::Value lower(Lowering &l, ConcatOp op);
mlir::Value lower(Lowering &l, PadOp op);
mlir::Value lower(Lowering &l, GatherOp op);
mlir::Value lower(Lowering &l, ReduceOp op);
mlir::Value lower(Lowering &l, ArgReduceOp op);
mlir::Value lower(Lowering &l, MatMulOp op);
mlir::Value lower(Lowering &l, QuantizeOp op);
mlir::Value lower(Lowering &l, DequantizeOp op);
mlir::Value lower(Lowering &l, UnpackOp op);

mlir::Value lower(Lowering &l, ConvOp op);
mlir::Value lower(Lowering &l, PoolOp op);
mlir::Value lower(Lowering &l, ResizeOp op);
mlir::Value lower(Lowering &l, TopKOp op);
mlir::Value lower(Lowering &l, ScatterOp op);
mlir::Value lower(Lowering &l, ScanOp op);

// Each records what stands for the op's results, and defines its symbols.

void lowerOperation(Lowering &l, mlir::Operation *op);
void lower(Lowering &l, MeasureOp op);
void lower(Lowering &l, CheckOp op);
void lower(Lowering &l, EntropyOp op);
void lower(Lowering &l, IfOp op);
void lower(Lowering &l, WhileOp op);
void lower(Lowering &l, ListCreateOp op);
void lower(Lowering &l, ListUnstackOp op);
void lower(Lowering &l, ListCastOp op);
void lower(Lowering &l, ListResizeOp op);
void lower(Lowering &l, ListSetOp op);
void lower(Lowering &l, ListGetOp op);
void lower(Lowering &l, ListStackOp op);
void lower(Lowering &l, ListConcatOp op);
void lower(Lowering &l, NonZeroOp op);
void lower(Lowering &l, NmsOp op);

} // namespace plumb::lowering

#endif // PLUMB_LIB_CONVERSION_PLUMBTOLINALG_LOWERING_H
