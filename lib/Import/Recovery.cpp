// Goes on after a node has failed, and keeps the log of an import.

#include "plumb/Import/ModelBuilder.h"

#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Log.h"
#include "plumb/Support/Source.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace plumb {

/// Each takes a walk back through the graph, and nobody reads more.
constexpr int kMaxFaults = 20;

struct ModelBuilder::Attempt {
  enum class StandIn : uint8_t {
    None,
    /// The extents of all but constants are unknown, so none can clash.
    Extents,
    /// Operands of the last one's kind, floats or not, have its type.
    ElementType
  };
  explicit Attempt(Location loc) : loc(loc) {}

  Location loc;
  StandIn standIn = StandIn::None;
  /// The element type of the last operand that the first try read.
  Type last;
  DenseMap<Value, Tensor> standIns;
};

Tensor ModelBuilder::makeStandIn(Tensor operand) {
  if (current->standIn == Attempt::StandIn::ElementType)
    return operand.isFloat() == isa<FloatType>(current->last)
               ? cast(operand, current->last)
               : operand;
  if (isa_and_present<ConstantOp, ExtentsOp>(Value(operand).getDefiningOp()))
    return operand;
  return wrap(function.front().addArgument(
      makeType(makeSymbols("unknown", operand.rank()), operand.element()),
      loc));
}

Tensor ModelBuilder::read(Tensor operand) {
  if (!current || current->loc != loc || flow.depth > 0 || !operand ||
      !isa<RankedTensorType>(Value(operand).getType()))
    return operand;
  if (current->standIn == Attempt::StandIn::None) {
    current->last = operand.element();
    return operand;
  }
  Tensor &standIn = current->standIns[operand];
  if (!standIn)
    standIn = makeStandIn(operand);
  return standIn;
}

bool ModelBuilder::attempt(function_ref<void()> importNode) {
  using enum Attempt::StandIn;
  bool isPartOfAnother =
      current && (current->loc == loc || current->standIn != None);
  if (flow.depth > 0 || nestedAttempts > 0 || isPartOfAnother) {
    llvm::SaveAndRestore<Attempt *> hidden(current, nullptr);
    llvm::SaveAndRestore nested(nestedAttempts, nestedAttempts + 1);
    importNode();
    return true;
  }

  Attempt state(loc);
  llvm::SaveAndRestore visible(current, &state);
  auto run = [&]() -> std::optional<ImportFailure> {
    OpBuilder::InsertPoint place = ops.saveInsertionPoint();
    try {
      importNode();
      return std::nullopt;
    } catch (const ImportFailure &failure) {
      ops.restoreInsertionPoint(place);
      loc = state.loc;
      return failure;
    }
  };
  std::optional<ImportFailure> failure = run();
  if (!failure)
    return true;
  if (++faults >= kMaxFaults)
    throw ImportFailure();
  if (!failure->isRefutation || !state.last)
    return false;
  ScopedDiagnosticHandler silence(getContext(), [](Diagnostic &) {});
  return llvm::any_of(std::array{Extents, ElementType}, [&](auto standIn) {
    state.standIn = standIn;
    state.standIns.clear();
    return !run();
  });
}

void ModelBuilder::requireNoFaults() const {
  if (faults > 0)
    throw ImportFailure();
}

Tensor ModelBuilder::publish(StringRef name, Tensor result) {
  if (!options.log && !repair)
    return result;
  SmallVector<SourceNode, 1> nodes = getSourceNodes(loc);
  if (nodes.empty())
    return result;
  // A trace knows nodes by name, and not their results.
  if (repair && repair->wanted.kind == Edit::Kind::ElementType && result &&
      repair->wanted.target == nodes.front().name) {
    result = cast(result,
                  parseElementType(getContext(), repair->wanted.elementType));
    repair->made.assign(1, repair->wanted);
  }
  if (options.log && flow.depth == 0 && nestedAttempts == 0)
    options.log->tensors.push_back({name.str(), nodes.front().kind.str(),
                                    result ? Value(result).getType() : Type()});
  return result;
}

} // namespace plumb
