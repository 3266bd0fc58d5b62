// Turns a kernel's ops into one scalar expression.

#include "plumb/Codegen/Formula.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "plumb/Dialect/Exec/IR/ExecOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace plumb;
using namespace plumb::codegen;
using exec::Index;
using Kind = Node::Kind;

namespace {
class FormulaBuilder {
public:
  FormulaBuilder(Formula &formula, exec::ExtentAnalysis &extents)
      : formula(formula), extents(extents) {}

  LogicalResult build(func::FuncOp kernel);

private:
  using Guards = SmallVector<Extent, 0>;
  struct Known {
    Index index;
    Guards guards;
    const Node *node;
  };

  Node *add(Kind kind, Type type) {
    return &formula.nodes.emplace_back(Node{kind, type});
  }
  const Node *addConstant(TypedAttr value);
  const Node *addIndex(const Extent &value, Type type);
  const Node *addChoice(Guards guards, const Node *inside, const Node *outside);
  Extent toExtent(const Node *node);

  LogicalResult followForward(Value origin, Value returned, Index index);
  const Node *readScalar(Value value);
  const Node *read(Value tensor, Index index, const Guards &guards);
  const Node *compute(Value tensor, const Index &index, const Guards &guards);
  const Node *computePad(tensor::PadOp pad, const Index &index, Guards guards);
  const Node *computeGeneric(linalg::GenericOp op, const Index &index,
                             const Guards &guards);

  Formula &formula;
  exec::ExtentAnalysis &extents;
  /// The values between the loops' own tensor and the result.
  DenseMap<Value, Index> forward;
  DenseMap<Value, SmallVector<Known, 1>> known;
};
} // namespace

const Node *FormulaBuilder::addConstant(TypedAttr value) {
  Node *node = add(Kind::Constant, value.getType());
  node->constant = value;
  return node;
}

const Node *FormulaBuilder::addIndex(const Extent &value, Type type) {
  Node *node = add(Kind::Index, type);
  node->position = value;
  return node;
}

const Node *FormulaBuilder::addChoice(Guards guards, const Node *inside,
                                      const Node *outside) {
  Node *node = add(Kind::Choice, inside->type);
  node->guards = std::move(guards);
  node->operands = {inside, outside};
  return node;
}

Extent FormulaBuilder::toExtent(const Node *node) {
  if (node->kind == Kind::Index)
    return node->position;
  std::string name = "@" + std::to_string(formula.dataIndices.size());
  formula.dataIndices[name] = node;
  return Extent::symbol(name, {});
}

const Node *FormulaBuilder::readScalar(Value value) {
  if (value.getType().isIndex())
    return addIndex(extents.getExtent(value), value.getType());
  if (TypedAttr constant; matchPattern(value, m_Constant(&constant)))
    return addConstant(constant);
  Node *node = add(Kind::Scalar, value.getType());
  node->source = value;
  return node;
}

const Node *FormulaBuilder::read(Value tensor, Index index,
                                 const Guards &guards) {
  // Going back through a reshape gives this index too, but maybe in a form with
  // divisions that do not cancel.
  if (auto found = forward.find(tensor); found != forward.end())
    index = found->second;
  for (const Known &old : known[tensor])
    if (old.index == index && old.guards == guards)
      return old.node;
  const Node *node = compute(tensor, index, guards);
  known[tensor].push_back({index, guards, node});
  return node;
}

const Node *FormulaBuilder::compute(Value tensor, const Index &index,
                                    const Guards &guards) {
  Type element = getElementTypeOrSelf(tensor);
  Operation *op = tensor.getDefiningOp();
  Shape shape = extents.getShape(tensor);
  if (isa_and_present<tensor::EmptyOp>(op) || llvm::is_contained(shape, 0))
    return addConstant(Builder(element.getContext()).getZeroAttr(element));
  if (!op || isa<exec::SizedOp>(op)) {
    Node *load = add(Kind::Load, element);
    load->source = op ? op->getOperand(0) : tensor;
    load->position = exec::linearize(index, shape);
    load->guards = guards;
    return load;
  }
  return TypeSwitch<Operation *, const Node *>(op)
      .Case([&](arith::ConstantOp constant) -> const Node * {
        if (auto splat = dyn_cast<SplatElementsAttr>(constant.getValue()))
          return addConstant(splat.getSplatValue<TypedAttr>());
        Node *table = add(Kind::Table, element);
        table->constant = constant.getValue();
        table->position = exec::linearize(index, shape);
        return table;
      })
      .Case([&](linalg::GenericOp generic) {
        return computeGeneric(generic, index, guards);
      })
      .Case([&](tensor::PadOp pad) { return computePad(pad, index, guards); })
      .Case([&](tensor::FromElementsOp list) {
        Extent position = exec::linearize(index, shape);
        const Node *node = readScalar(list.getElements().front());
        for (int64_t at : llvm::seq<int64_t>(1, list.getElements().size()))
          node = addChoice({position - at}, readScalar(list.getElements()[at]),
                           node);
        return node;
      })
      .Default([&](Operation *) {
        return read(op->getOperand(0), exec::getSourceIndex(op, index, extents),
                    guards);
      });
}

const Node *FormulaBuilder::computePad(tensor::PadOp pad, const Index &index,
                                       Guards guards) {
  Index source = exec::getSourceIndex(pad, index, extents);
  Guards own;
  for (auto [at, extent, low, high] :
       llvm::zip(source, extents.getShape(pad.getSource()),
                 pad.getMixedLowPad(), pad.getMixedHighPad())) {
    if (extents.getExtent(low) != 0 && !at.isNeverNegative())
      own.push_back(at);
    if (extents.getExtent(high) != 0 && !(extent - 1 - at).isNeverNegative())
      own.push_back(extent - 1 - at);
  }
  guards.append(own);
  const Node *inside = read(pad.getSource(), source, guards);
  Value fill = pad.getConstantPaddingValue();
  if (inside->kind == Kind::Load &&
      (matchPattern(fill, m_PosZeroFloat()) || matchPattern(fill, m_Zero())))
    return inside;
  return addChoice(own, inside, readScalar(fill));
}

const Node *FormulaBuilder::computeGeneric(linalg::GenericOp op,
                                           const Index &index,
                                           const Guards &guards) {
  Operation *combiner =
      op.getNumReductionLoops() ? exec::getCombiner(op) : nullptr;
  exec::LoopNest reduction;
  if (combiner)
    reduction = exec::getReductionLoops(
        op, exec::selectLoops(formula.loops, index, false), extents);
  Index loops = exec::getLoopIndex(op, index, reduction.index);

  DenseMap<Value, const Node *> values;
  for (OpOperand &operand : op->getOpOperands())
    if (op.payloadUsesValueFromOperand(&operand))
      values[op.getMatchingBlockArgument(&operand)] =
          isa<TensorType>(operand.get().getType())
              ? read(operand.get(),
                     exec::applyMap(op.getMatchingIndexingMap(&operand), loops),
                     guards)
              : readScalar(operand.get());
  auto lookup = [&](Value value) {
    const Node *node = values.lookup(value);
    return node ? node : readScalar(value);
  };
  auto lookupExtent = [&](Value value) { return toExtent(lookup(value)); };

  for (Operation &inner : op.getBody()->without_terminator()) {
    Value result = inner.getResult(0);
    const Node *node = nullptr;
    if (auto loop = dyn_cast<linalg::IndexOp>(inner)) {
      node = addIndex(loops[loop.getDim()], result.getType());
    } else if (auto extract = dyn_cast<tensor::ExtractOp>(inner)) {
      node = read(extract.getTensor(),
                  llvm::map_to_vector<4>(extract.getIndices(), lookupExtent),
                  guards);
    } else if (auto extent = exec::interpretIndexOp(&inner, lookupExtent)) {
      node = addIndex(*extent, result.getType());
    } else {
      Node *apply = add(Kind::Apply, result.getType());
      apply->op = &inner;
      apply->operands = llvm::map_to_vector<2>(inner.getOperands(), lookup);
      if (&inner == combiner) {
        apply->kind = Kind::Reduce;
        apply->loops.assign(reduction.loops);
        if (inner.getOperand(0) != op.getRegionOutputArgs().front())
          std::swap(apply->operands[0], apply->operands[1]);
        formula.reductions.push_back(apply);
      }
      node = apply;
    }
    values[result] = node;
  }
  return lookup(op.getBody()->getTerminator()->getOperand(0));
}

LogicalResult FormulaBuilder::followForward(Value origin, Value returned,
                                            Index index) {
  forward[origin] = std::move(index);
  for (Operation &op : *returned.getParentBlock())
    for (OpOperand *operand : exec::getReadOperands(&op))
      if (forward.contains(operand->get()) && op.getNumResults() == 1) {
        std::optional<Index> next =
            exec::getResultIndex(*operand, forward[operand->get()], extents);
        if (!next)
          return op.emitOpError("cannot follow the kernel's anchor");
        forward.try_emplace(op.getResult(0), *next);
      }
  return success(forward.contains(returned));
}

LogicalResult FormulaBuilder::build(func::FuncOp kernel) {
  Value returned = kernel.front().getTerminator()->getOperand(0);
  auto insert = returned.getDefiningOp<tensor::InsertSliceOp>();
  Value stored = insert ? Value(insert.getSource()) : returned;

  // The loops are those of the anchor, if there is one.
  Value origin = stored;
  for (auto generic : kernel.getOps<linalg::GenericOp>()) {
    exec::Role role = exec::getRole(generic, extents);
    formula.family = std::max(formula.family, role);
    if (exec::isAnchor(role)) {
      origin = generic.getResult(0);
      formula.panels = exec::getPanels(generic);
    }
  }
  exec::LoopNest nest("i", extents.getShape(origin));
  formula.loops = nest.loops;
  if (failed(followForward(origin, returned, nest.index)))
    return failure();
  formula.position =
      exec::linearize(forward[returned], extents.getShape(returned));
  formula.result = read(stored, {}, {});
  // An empty tensor is read as a constant, whatever computes it.
  if (formula.reductions.empty())
    formula.family = exec::Role::Map;
  return success();
}

static auto findLoop(ArrayRef<Loop> loops, const Loop &wanted) {
  return llvm::find_if(loops, [&](auto &l) { return l.name == wanted.name; }) -
         loops.begin();
}

/// Replaces two neighbouring loops by one, if no index can tell the difference.
static bool mergeLoops(Formula &formula, Loop outer, Loop inner) {
  SmallVector<Extent *> indices = {&formula.position};
  SmallVector<SmallVectorImpl<Loop> *> nests = {&formula.loops};
  for (Node &node : formula.nodes) {
    indices.push_back(&node.position);
    llvm::append_range(indices, llvm::make_pointer_range(node.guards));
    nests.push_back(&node.loops);
  }
  for (Extent *index : indices) {
    std::optional<Extent> step = index->getStride(inner.name);
    if (!step || step->uses(outer.name) ||
        index->getStride(outer.name) != *step * inner.extent)
      return false;
  }
  for (SmallVectorImpl<Loop> *nest : nests) {
    auto first = findLoop(*nest, outer), second = findLoop(*nest, inner);
    auto end = std::ssize(*nest);
    if ((first != end || second != end) &&
        (second != first + 1 || second == end ||
         (*nest)[first].extent != outer.extent ||
         (*nest)[second].extent != inner.extent))
      return false;
  }

  Loop merged{inner.name, outer.extent * inner.extent};
  for (Extent *index : indices)
    *index = index->substitute(outer.name, 0).substitute(inner.name, 0) +
             *index->getStride(inner.name) * merged.getVariable();
  for (SmallVectorImpl<Loop> *nest : nests)
    if (auto first = findLoop(*nest, outer); first != std::ssize(*nest))
      *nest->erase(nest->begin() + first) = merged;
  return true;
}

static void mergeLoops(Formula &formula, const SmallVectorImpl<Loop> &nest) {
  for (size_t inner = nest.size(); inner-- > 1;)
    mergeLoops(formula, nest[inner - 1], nest[inner]);
}

FailureOr<Formula> Formula::build(func::FuncOp kernel,
                                  exec::ExtentAnalysis &extents) {
  Formula formula;
  if (failed(FormulaBuilder(formula, extents).build(kernel)))
    return failure();
  mergeLoops(formula, formula.loops);
  for (const Node *reduction : formula.reductions)
    mergeLoops(formula, reduction->loops);
  return formula;
}

SmallVector<const Node *> Formula::collect(const Node *root, bool deep) const {
  llvm::SetVector<const Node *> found;
  found.insert(root);
  for (size_t next = 0; next < found.size(); ++next) {
    const Node *node = found[next];
    if (!deep && node->kind == Kind::Reduce)
      continue;
    found.insert_range(node->operands);
    auto follow = [&](StringRef symbol) {
      if (const Node *index = dataIndices.lookup(symbol))
        found.insert(index);
    };
    node->position.walkSymbols(follow);
    for (const Extent &guard : node->guards)
      guard.walkSymbols(follow);
  }
  return SmallVector<const Node *>(found.getArrayRef());
}

bool Formula::uses(const Node *node, const Loop &loop) const {
  return llvm::any_of(collect(node, /*deep=*/false), [&](const Node *part) {
    if (part->kind == Kind::Reduce)
      return findLoop(part->loops, loop) == std::ssize(part->loops) &&
             (uses(part->getInitial(), loop) || uses(part->getElement(), loop));
    return part->position.uses(loop.name) ||
           llvm::any_of(part->guards,
                        [&](const Extent &g) { return g.uses(loop.name); });
  });
}

Extent plumb::codegen::countIterations(ArrayRef<Loop> loops) {
  Extent count = 1;
  for (const Loop &loop : loops)
    count *= loop.extent;
  return count;
}

Extent Formula::countOperations() const {
  auto countApplied = [&](const Node *root) -> int64_t {
    return llvm::count_if(collect(root, /*deep=*/false), [](const Node *node) {
      return node->kind == Kind::Apply;
    });
  };
  Extent count = countIterations(loops) * countApplied(result);
  // One axis at a time, a transform takes a few operations for each result.
  constexpr int64_t kTransformOperations = 12;
  if (family == exec::Role::Transform)
    return count + countIterations(loops) * kTransformOperations;
  for (const Node *reduction : reductions) {
    auto around = llvm::to_vector<4>(reduction->loops);
    for (const Loop &loop : loops)
      if (uses(reduction, loop))
        around.push_back(loop);
    // To widen or decode a contraction's factors is not counted.
    count += countIterations(around) *
             (family == exec::Role::Contraction
                  ? 2
                  : countApplied(reduction->getElement()) + 1);
  }
  return count;
}
