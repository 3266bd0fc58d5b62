// Builds branches and loops, and finds the types of the values that leave them.

#include "plumb/Import/Control.h"

#include "plumb/Dialect/Plumb/IR/Trace.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/List.h"
#include "plumb/Import/Movement.h"

#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace plumb {

/// Each level takes stack space, here and in every pass.
constexpr int kMaxNesting = 64;

/// The claim about extents that `condition` amounts to, if it compares two.
static std::optional<Condition> findClaim(Value condition) {
  bool isNegated = false;
  while (isa_and_present<NotOp, ReshapeOp>(condition.getDefiningOp())) {
    isNegated ^= isa<NotOp>(condition.getDefiningOp());
    condition = condition.getDefiningOp()->getOperand(0);
  }
  auto compare = condition.getDefiningOp<CompareOp>();
  if (!compare)
    return std::nullopt;
  std::optional<Shape> lhs = getKnownExtents(Value(compare.getLhs())),
                       rhs = getKnownExtents(Value(compare.getRhs()));
  if (!lhs || !rhs || lhs->size() != 1)
    return std::nullopt;
  using enum Comparison;
  Comparison kind = compare.getComparison();
  Extent gap = lhs->front() - rhs->front();
  if (kind == Eq || kind == Ne)
    return (kind == Eq) != isNegated ? Condition::equal(gap, 0)
                                     : Condition::atLeast(max(gap, -gap), 1);
  gap = (kind == Lt || kind == Le ? -gap : gap) - int(kind == Lt || kind == Gt);
  return isNegated ? Condition::atLeast(-1, gap) : Condition::atLeast(gap, 0);
}

void check(Tensor condition, StringRef message) {
  TensorBuilder &builder = condition.builder();
  condition.requireTensor();
  std::optional<bool> truth = getKnownTruth(condition);
  if (truth)
    builder.require(*truth, {condition}, "{0}", message);
  // Runs check extents before any data, so this keeps its turn among those.
  else if (std::optional<Condition> claim = findClaim(condition))
    builder.require(*claim, {condition}, "{0}", message);
  else
    builder.createAll<CheckOp>(0, condition, message);
}

static SmallVector<Type> getTypes(ArrayRef<Tensor> values) {
  return llvm::map_to_vector(values, [](Value each) { return each.getType(); });
}

//===----------------------------------------------------------------------===//
// Drafts
//===----------------------------------------------------------------------===//

namespace {
/// A region that is not part of the function yet, and may never be. It holds
/// back its diagnostics.
class Draft {
public:
  /// The arguments of a loop's region start as `inits`.
  Draft(TensorBuilder &builder, ArrayRef<Type> arguments, BodyFn buildBody,
        ArrayRef<Tensor> inits = {});

  /// Reports the diagnostics, and throws if the region could not be built.
  void accept();
  bool isRefuted() const { return failure && failure->isRefutation; }
  /// True too if it was built with stand-ins for nodes that failed.
  bool hasFaults() const {
    return failure || llvm::any_of(diagnostics, [](const Diagnostic &each) {
             return each.getSeverity() == DiagnosticSeverity::Error;
           });
  }
  /// Warns of the refuted requirement, and checks that `entered` is false.
  void forbid(Tensor entered);
  /// Ends the region with `results`, as values of `types`, and hands it over.
  void moveTo(Region &target, ArrayRef<Type> types);
  /// Puts the ops where the builder is.
  Tensors inlineHere();

  Tensors results;
  std::optional<ImportFailure> failure;

private:
  TensorBuilder &builder;
  /// A loop outside any block, through which a trace reaches the `inits`.
  OwningOpRef<WhileOp> holder;
  Region &region;
  std::vector<Diagnostic> diagnostics;
};
} // namespace

static WhileOp makeHolder(TensorBuilder &builder, ArrayRef<Tensor> inits) {
  OpBuilder nowhere(builder.getContext());
  return WhileOp::create(nowhere, builder.loc, TypeRange(),
                         llvm::to_vector_of<Value>(inits));
}

Draft::Draft(TensorBuilder &builder, ArrayRef<Type> arguments, BodyFn buildBody,
             ArrayRef<Tensor> inits)
    : builder(builder), holder(makeHolder(builder, inits)),
      region(holder->getBodyRegion()) {
  FlowState &flow = builder.flow;
  builder.require(flow.depth < kMaxNesting, Code::Limit,
                  "branches and loops may nest {0} deep, but nest deeper",
                  kMaxNesting);
  llvm::SaveAndRestore depth(flow.depth, flow.depth + 1);
  llvm::SaveAndRestore loc(builder.loc);
  OpBuilder::InsertionGuard guard(builder.ops);
  ScopedDiagnosticHandler hold(builder.getContext(), [&](Diagnostic &each) {
    diagnostics.push_back(std::move(each));
  });

  Block *block = builder.ops.createBlock(&region);
  Tensors values;
  for (Type type : arguments)
    values.push_back(builder.wrap(block->addArgument(type, builder.loc)));
  llvm::scope_exit forget([&, outside = flow.measured.size()] {
    while (flow.measured.size() > outside)
      flow.measured.pop_back();
  });
  try {
    results = buildBody(values);
  } catch (const ImportFailure &caught) {
    failure = caught;
  }
}

void Draft::accept() {
  for (Diagnostic &each : std::exchange(diagnostics, {}))
    builder.getContext()->getDiagEngine().emit(std::move(each));
  if (failure)
    throw ImportFailure(*failure);
}

void Draft::forbid(Tensor entered) {
  if (getKnownTruth(entered) == true)
    accept();
  Diagnostic &error = diagnostics.back();
  {
    InFlightDiagnostic warning = emit(error.getLocation(), Code::FailingPath);
    warning << error.str() << "; a run that gets here will fail";
    copyNotes(error, *warning.getUnderlyingDiagnostic());
  }
  llvm::SaveAndRestore loc(builder.loc, error.getLocation());
  check(~entered, error.str());
}

/// `values`, with each list widened to the elements of its one of `types`.
static SmallVector<Value> conform(ArrayRef<Tensor> values,
                                  ArrayRef<Type> types) {
  SmallVector<Value> conformed;
  for (auto [value, type] : llvm::zip(values, types)) {
    auto list = dyn_cast<ListType>(type);
    conformed.push_back(list ? widenList(value, list.getElement()) : value);
  }
  return conformed;
}

void Draft::moveTo(Region &target, ArrayRef<Type> types) {
  OpBuilder::InsertionGuard guard(builder.ops);
  builder.ops.setInsertionPointToEnd(&region.front());
  YieldOp::create(builder.ops, builder.loc, conform(results, types));
  target.takeBody(region);
}

Tensors Draft::inlineHere() {
  accept();
  builder.ops.getBlock()->getOperations().splice(
      builder.ops.getInsertionPoint(), region.front().getOperations());
  return results;
}

//===----------------------------------------------------------------------===//
// Merging types
//===----------------------------------------------------------------------===//

/// `type`, if it is a list, widened to allow the elements of `other`. Symbols
/// that are newer than `mark` belong to a region, and cannot leave it.
static Type mergeElements(TensorBuilder &builder, Type type, Type other,
                          size_t mark) {
  auto list = dyn_cast<ListType>(type), second = dyn_cast<ListType>(other);
  if (!list || !second)
    return type;
  TensorType element = ListType::join(list.getElement(), second.getElement());
  if (!element)
    return type;
  bool isLocal = false;
  walkSymbols(element, [&](StringRef name) {
    isLocal |= builder.symbols.isNewerThan(name, mark);
  });
  if (isLocal)
    element =
        RankedTensorType::get(element.getShape(), element.getElementType());
  return ListType::get(list.getLength(), element);
}

/// `types`, which stand for `firsts`, with lists that allow the elements of
/// `seconds` too.
static SmallVector<Type> mergeKinds(TensorBuilder &builder,
                                    ArrayRef<Type> types,
                                    ArrayRef<Tensor> firsts,
                                    ArrayRef<Tensor> seconds, size_t mark,
                                    StringRef what) {
  SmallVector<Type> others = getTypes(seconds);
  builder.require(types.size() == others.size(), {},
                  "{0} must agree, but have {1} and {2} values", what,
                  types.size(), others.size());
  SmallVector<Type> merged;
  for (auto [index, type, other] : llvm::enumerate(types, others)) {
    merged.push_back(mergeElements(builder, type, other, mark));
    if (differOnlyInExtents(merged.back(),
                            mergeElements(builder, other, type, mark)))
      continue;
    Tensor first = firsts[index], second = seconds[index];
    auto aspect = first.element() == second.element() ? rankOf : typeOf;
    Rule(builder.loc)
        .fail({aspect(first), aspect(second)},
              "{0} must agree in rank and element type, but value {1} is {2} "
              "and {3}",
              what, index, describeType(type), describeType(other));
    // Each path is valid by itself, so this refutes none.
    throw ImportFailure();
  }
  return merged;
}

static Tensors wrapResults(TensorBuilder &builder, Operation *op) {
  Tensors results;
  for (Value result : op->getResults())
    results.push_back(builder.wrap(result));
  return results;
}

static Tensor toCondition(Tensor x) {
  if (!x.element().isInteger(1))
    x.builder().fail(typeOf(x), "a condition must be one bool, but is {0}",
                     describeType(Value(x).getType()));
  return toScalar(x);
}

//===----------------------------------------------------------------------===//
// Branches
//===----------------------------------------------------------------------===//

/// Gives `types` a symbol wherever `others` differs. Extents that are equal in
/// both branches share theirs.
static void mergeExtents(TensorBuilder &builder, MutableArrayRef<Type> types,
                         ArrayRef<Type> others) {
  DenseMap<Attribute, Extent> shared;
  for (auto [type, other] : llvm::zip(types, others)) {
    Shape extents = getExtents(type);
    for (auto [extent, second] : llvm::zip(extents, getExtents(other))) {
      if (extent == second)
        continue;
      auto [entry, isNew] = shared.try_emplace(
          ExtentsAttr::get(builder.getContext(), {extent, second}));
      if (isNew)
        entry->second = builder.symbols.makeFresh("size");
      extent = entry->second;
    }
    type = withExtents(type, extents);
  }
}

Tensors buildIf(Tensor condition, BranchFn buildThen, BranchFn buildElse) {
  TensorBuilder &builder = condition.builder();
  condition = toCondition(condition);
  if (std::optional<bool> truth = getKnownTruth(condition)) {
    llvm::SaveAndRestore loc(builder.loc);
    return *truth ? buildThen() : buildElse();
  }

  size_t mark = builder.symbols.size();
  Draft first(builder, {}, [&](ArrayRef<Tensor>) { return buildThen(); });
  if (first.failure && !first.isRefuted())
    first.accept();
  Draft second(builder, {}, [&](ArrayRef<Tensor>) { return buildElse(); });
  if (first.isRefuted()) {
    if (second.isRefuted())
      first.accept();
    first.forbid(condition);
    return second.inlineHere();
  }
  if (second.isRefuted()) {
    second.forbid(~condition);
    return first.inlineHere();
  }
  first.accept();
  second.accept();

  SmallVector<Type> others = getTypes(second.results);
  SmallVector<Type> types =
      mergeKinds(builder, getTypes(first.results), first.results,
                 second.results, mark, "the branches");
  mergeExtents(builder, types, others);
  auto op = IfOp::create(builder.ops, builder.loc, types, condition);
  first.moveTo(op.getThenRegion(), types);
  second.moveTo(op.getElseRegion(), types);
  // What both branches take from outside stays what it is, a constant too.
  Tensors results = wrapResults(builder, op);
  for (auto [result, one, other] :
       llvm::zip(results, first.results, second.results))
    if (Value(one) == Value(other))
      result = one;
  return results;
}

//===----------------------------------------------------------------------===//
// Loops
//===----------------------------------------------------------------------===//

namespace {
/// The types of a loop's carried values, as far as they are known.
class Carried {
public:
  Carried(TensorBuilder &builder, ArrayRef<Tensor> inits)
      : inits(inits), builder(builder), types(getTypes(inits)),
        mark(builder.symbols.size()) {}

  /// The types, with new symbols for the extents that change.
  SmallVector<Type> instantiate() const {
    SmallVector<Type> fresh = types;
    for (auto [index, axis] : changing) {
      Shape extents = getExtents(fresh[index]);
      extents[axis] = builder.symbols.makeFresh("size");
      fresh[index] = withExtents(fresh[index], extents);
    }
    return fresh;
  }

  /// Allows for `next` too. Returns whether that took a change.
  bool widen(ArrayRef<Tensor> results) {
    SmallVector<Type> next = getTypes(results);
    SmallVector<Type> merged =
        mergeKinds(builder, types, inits, results, mark,
                   "a loop's values before and after its body");
    bool changed = std::exchange(types, merged) != merged;
    for (auto [index, type, other] : llvm::enumerate(types, next))
      for (auto [axis, before, after] :
           llvm::enumerate(getExtents(type), getExtents(other)))
        if (before != after)
          changed |= changing.insert({index, axis});
    return changed;
  }

  const ArrayRef<Tensor> inits;

private:
  TensorBuilder &builder;
  SmallVector<Type> types;
  llvm::SmallSetVector<std::pair<size_t, size_t>, 4> changing;
  size_t mark;
};
} // namespace

/// Builds the body until `carried` is stable, and returns the last attempt.
///
/// Doing so in each attempt of each loop around it would take exponential time.
/// So the attempts are probes at first, in which an inner loop is built once
/// and guesses its types from that. A guess is never wider than the truth.
static std::unique_ptr<Draft> findBody(TensorBuilder &builder, Carried &carried,
                                       BodyFn buildBody) {
  FlowState &flow = builder.flow;
  bool isInProbe = flow.isProbing;
  llvm::SaveAndRestore probing(flow.isProbing, true);
  while (true) {
    size_t guesses = flow.guesses;
    auto body = std::make_unique<Draft>(builder, carried.instantiate(),
                                        buildBody, carried.inits);
    bool changed = !body->hasFaults() && carried.widen(body->results);
    if (isInProbe) {
      flow.guesses += changed;
      return body;
    }
    if (changed)
      continue;
    if (!flow.isProbing || flow.guesses == guesses)
      return body;
    flow.isProbing = false;
  }
}

Tensors buildWhile(TensorBuilder &builder, ArrayRef<Tensor> inits,
                   ConditionFn buildCondition, BodyFn buildBody) {
  auto test = [&](ArrayRef<Tensor> values) {
    return Tensors{toCondition(buildCondition(values))};
  };
  Carried carried(builder, inits);
  std::unique_ptr<Draft> body = findBody(builder, carried, buildBody);
  if (body->failure && !body->isRefuted())
    body->accept();
  Draft first(builder, {}, [&](ArrayRef<Tensor>) { return test(inits); });
  // A loop that never starts only gives its lists the types of their elements.
  if (!first.failure && getKnownTruth(first.results.front()) == false) {
    first.inlineHere();
    return llvm::map_to_vector<4>(
        conform(inits, carried.instantiate()),
        [&](Value each) { return builder.wrap(each); });
  }
  if (body->isRefuted()) {
    body->forbid(first.inlineHere().front());
    return Tensors(inits);
  }
  body->accept();
  Draft condition(builder, carried.instantiate(), test, inits);
  condition.accept();

  SmallVector<Type> types = carried.instantiate();
  auto op =
      WhileOp::create(builder.ops, builder.loc, types, conform(inits, types));
  condition.moveTo(op.getConditionRegion(), getTypes(condition.results));
  body->moveTo(op.getBodyRegion(), types);
  return wrapResults(builder, op);
}

Tensors buildFor(const Extent &count, ArrayRef<Tensor> inits,
                 StepFn buildStep) {
  if (count == 0)
    return Tensors(inits);
  if (count == 1)
    return buildStep(0, inits);
  TensorBuilder &builder = inits.front().builder();
  Tensors all(inits);
  all.push_back(builder.extent(0));
  all = buildWhile(
      builder, all,
      [&](ArrayRef<Tensor> values) {
        return values.back() < builder.extent(count);
      },
      [&](ArrayRef<Tensor> values) {
        Tensors next = buildStep(measureExtent(values.back(), "the index"),
                                 values.drop_back());
        next.push_back(values.back() + 1);
        return next;
      });
  all.pop_back();
  return all;
}

bool tryAndDiscard(TensorBuilder &builder, function_ref<void()> build) {
  llvm::SaveAndRestore probing(builder.flow.isProbing, false);
  return !Draft(builder, {}, [&](ArrayRef<Tensor>) {
            build();
            return Tensors();
          }).failure;
}

} // namespace plumb
