// Goes on after a node has failed, and keeps the log of an import.

#include "plumb/Import/ModelBuilder.h"

#include "plumb/Dialect/Plumb/IR/Trace.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Log.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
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
  Attempt(Location loc, int depth) : loc(loc), depth(depth) {}
  void run(function_ref<void()> importNode);

  Location loc;
  int depth;
  llvm::SmallSetVector<Value, 4> operands;
  StandIn standIn = StandIn::None;
  /// The element type of the last operand that the first try read.
  Type last;
  DenseMap<Value, Tensor> standIns;
  /// The node that has failed within this one's branches or body, if one has.
  std::optional<Location> inner;
  /// Whether the nodes there go on after a fault too. They do not at first,
  /// since a fault on a path that a run may avoid is no error.
  bool isSurvey = false;
};

/// A shape, a list of axes and the like become attributes of the dialect's ops,
/// so no rule can blame them.
static void blameOperands(Diagnostic &error, ArrayRef<Value> operands) {
  if (getCode(error) == Code::ShapeMismatch && error.getNotes().empty())
    attachTraces(error, Culprits(llvm::filter_to_vector(operands, [](Value x) {
                   return !getKnownExtents(x);
                 })));
  for (Value operand : operands)
    attachKnownIntegers(error, operand);
}

void ModelBuilder::Attempt::run(function_ref<void()> importNode) {
  bool isPastLimit = false;
  ScopedDiagnosticHandler annotate(loc.getContext(), [&](Diagnostic &error) {
    isPastLimit |= getCode(error) == Code::Limit;
    if (error.getSeverity() != DiagnosticSeverity::Error)
      return failure();
    if (error.getLocation() != loc)
      inner = inner.value_or(error.getLocation());
    else if (llvm::is_contained(
                 {Code::ShapeMismatch, Code::RankMismatch, Code::InvalidModel},
                 getCode(error)))
      blameOperands(error, operands.getArrayRef());
    return failure();
  });
  try {
    importNode();
  } catch (ImportFailure &failure) {
    // The operands may be valid, so stand-ins would only meet the limit again.
    failure.isRefutation &= !isPastLimit;
    throw;
  }
}

Tensor ModelBuilder::makeStandIn(Tensor operand) {
  if (current->standIn == Attempt::StandIn::ElementType)
    return operand.isFloat() == isa<FloatType>(current->last)
               ? cast(operand, current->last)
               : operand;
  if (isa_and_present<ConstantOp, ExtentsOp>(Value(operand).getDefiningOp()))
    return operand;
  return wrap(function.front().addArgument(
      makeType(makeSymbols(ImportLog::kStandIn, operand.rank()),
               operand.element()),
      loc));
}

Tensor ModelBuilder::read(Tensor operand) {
  if (!current || current->loc != loc || current->depth != flow.depth ||
      !operand || !isa<RankedTensorType>(Value(operand).getType()))
    return operand;
  if (current->standIn == Attempt::StandIn::None) {
    current->last = operand.element();
    current->operands.insert(operand);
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
  Attempt state(loc, flow.depth);
  state.isSurvey = current && current->isSurvey;
  llvm::SaveAndRestore visible(current, &state);
  if ((flow.depth > 0 && !state.isSurvey) || nestedAttempts > 0 ||
      isPartOfAnother) {
    llvm::SaveAndRestore nested(nestedAttempts, nestedAttempts + 1);
    state.run(importNode);
    return true;
  }

  auto run = [&]() -> std::optional<ImportFailure> {
    OpBuilder::InsertPoint place = ops.saveInsertionPoint();
    try {
      state.run(importNode);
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
  if (failure->isRefutation && state.inner && !state.isSurvey) {
    ScopedDiagnosticHandler keepNew(getContext(), [&](Diagnostic &each) {
      return success(each.getSeverity() != DiagnosticSeverity::Error ||
                     each.getLocation() == state.loc ||
                     each.getLocation() == *state.inner);
    });
    // A loop's body is imported more than once.
    llvm::SaveAndRestore counted(faults);
    state.isSurvey = true;
    if (!run())
      return true;
  }
  if (!failure->isRefutation || !state.last)
    return false;
  ScopedDiagnosticHandler silence(getContext(), [](Diagnostic &) {});
  return llvm::any_of(std::array{Extents, ElementType}, [&](auto standIn) {
    state.standIn = standIn;
    state.standIns.clear();
    return !run();
  });
}

void ModelBuilder::noteUnsupported(UnsupportedNode node) {
  unsupported.push_back(std::move(node));
}

static std::string describeCure(const UnsupportedNode &node) {
  if (node.isInner)
    return "cut out the branch, loop or call that holds it, with --outputs or "
           "--input-shape";
  SmallVector<std::string> cuts;
  if (!node.before.empty())
    cuts.push_back("before it with " + showFlag("--outputs=" + node.before));
  if (!node.after.empty())
    cuts.push_back("after it with " +
                   showFlag("--input-shape=" + node.after + "=SHAPE"));
  return cuts.empty() ? "choose tensors that do not need it with --outputs"
                      : "cut the graph " + llvm::join(cuts, ", or ");
}

void ModelBuilder::reportUnsupported() {
  struct Users {
    const UnsupportedNode *first;
    DenseSet<StringRef> names;
  };
  llvm::MapVector<std::pair<StringRef, StringRef>, Users> types;
  for (const UnsupportedNode &node : unsupported)
    types.insert({{node.domain, node.op}, Users{&node}})
        .first->second.names.insert(node.name);
  for (const auto &[first, names] : llvm::make_second_range(types)) {
    InFlightDiagnostic error =
        emit(getSourceLocation(getContext(), {first->name, first->op}),
             Code::UnsupportedOp)
        << "the op " << quote(first->op);
    if (!first->domain.empty())
      error << " of the domain " << quote(first->domain);
    error << " is unsupported (" << names.size()
          << (names.size() > 1 ? " nodes use it); " : " node uses it); ")
          << describeCure(*first);
  }
}

void ModelBuilder::requireNoFaults() const {
  if (faults > 0 || hasUnsupported())
    throw ImportFailure();
}

bool holdsParameters(Type constant) {
  auto type = dyn_cast<RankedTensorType>(constant);
  return type && type.getRank() > 0 && !isIndexType(type.getElementType()) &&
         !type.getElementType().isInteger(1);
}

Tensor ModelBuilder::publish(StringRef name, Tensor result) {
  if (!log && !repair)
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
  if (log && isConstantKind(nodes.front().kind) && result &&
      holdsParameters(Value(result).getType()))
    log->parameters[name] = product(result.shape()).getOffset();
  // No flag can name a tensor inside a call.
  if (log && flow.depth == 0 && (!current || nodes.front().kind == "weight"))
    log->tensors.push_back({name.str(), nodes.front().kind.str(),
                            result ? Value(result).getType() : Type()});
  return result;
}

} // namespace plumb
