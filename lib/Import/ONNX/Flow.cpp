// Takes ONNX's values through the builder's branches and loops.

#include "Flow.h"

#include "plumb/Import/Control.h"
#include "plumb/Import/Elementwise.h"
#include "plumb/Import/Movement.h"

#include "llvm/ADT/ScopeExit.h"

using namespace mlir;

namespace plumb::onnx_import {

constexpr int kMaxRetries = 256;

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Datum Datum::wrap() const {
  if (isPresent)
    return *this;
  TensorBuilder &builder = tensor ? tensor.builder() : elements->builder();
  Datum optional = tensor ? Sequence(builder, tensor.element(), tensor) : *this;
  optional.isSequence = isSequence;
  optional.isPresent = builder.scalar(builder.ops.getI1Type(), 1);
  return optional;
}

Datum Datum::unwrap() const {
  if (!isPresent)
    return *this;
  check(isPresent, "the optional is empty, but its value is needed");
  if (isSequence)
    return *elements;
  isPresent.builder().require(elements->length() != 0, {isPresent},
                              "the optional is empty, but its value is needed");
  return elements->at(0);
}

Tensor Datum::toTensor(const Twine &what) const {
  if (isSequence)
    elements->builder().fail(Code::TypeMismatch,
                             "{0} must be a tensor, but is a sequence",
                             what.str());
  return unwrap().tensor;
}

Sequence Datum::toSequence(const Twine &what) const {
  Datum value = unwrap();
  if (value.tensor)
    value.tensor.builder().fail(Code::TypeMismatch,
                                "{0} must be a sequence, but is a tensor",
                                what.str());
  return *value.elements;
}

void Divergence::fail(TensorBuilder &builder) const {
  builder.loc = loc;
  builder.fail(Code::Unsupported,
               "an output of the model or of a loop's body must have one rank, "
               "but is {0} on one path and {1} on another; settle the path "
               "with --input-shape or --bind",
               describeType(one), describeType(other));
}

//===----------------------------------------------------------------------===//
// Where paths meet
//===----------------------------------------------------------------------===//

namespace {
/// Says that the paths built so far need the wider form of a later one.
struct Widened {};

/// Gives each value one form on all paths, as tensors and lists.
class Junction {
public:
  Junction(TensorBuilder &builder, bool splitsShapes)
      : builder(builder), loc(builder.loc), splitsShapes(splitsShapes) {}

  Tensors pack(const Data &data);
  Data unpack(ArrayRef<Tensor> parts) const;

  /// Calls `build` until all the paths that it packs agree.
  Data settle(Flow &flow, function_ref<Tensors()> build);

private:
  /// What decides the parts of a value.
  struct Layout {
    bool isNeeded = false, isSequence = false;
    bool isOptional = false, isMixed = false;
    /// Of a list.
    Type element;
    bool operator==(const Layout &) const = default;
  };
  struct Form : Layout {
    /// The first plain tensor, and the rank of a list's first elements.
    Type tensor;
    std::optional<int64_t> rank;
    bool hasElements = false;
  };

  void meet(Form &form, Tensor tensor) const;
  static void meet(Form &form, const Sequence &sequence);
  void append(const Form &form, Datum datum, Tensors &parts) const;

  TensorBuilder &builder;
  Location loc;
  bool splitsShapes;
  SmallVector<Form> forms;
  bool hasPacked = false;
};
} // namespace

static bool isShape(RankedTensorType type) {
  return type.getRank() == 1 && type.getElementType().isInteger(64) &&
         type.hasStaticShape() && type.getNumElements() <= kMaxRank;
}

void Junction::meet(Form &form, Tensor tensor) const {
  auto type = llvm::cast<RankedTensorType>(Value(tensor).getType());
  if (!form.tensor)
    form.tensor = type;
  auto first = llvm::cast<RankedTensorType>(form.tensor);
  if (first.getRank() != type.getRank() ||
      (splitsShapes && first != type && isShape(first) && isShape(type)))
    throw Divergence{loc, first, type};
}

static bool holdsNothing(const Sequence &sequence) {
  return sequence.length() == 0 || sequence.isBlank();
}

void Junction::meet(Form &form, const Sequence &sequence) {
  if (!form.element || (!form.hasElements && !holdsNothing(sequence)))
    form.element = sequence.element();
  if (holdsNothing(sequence))
    return;
  if (!std::exchange(form.hasElements, true))
    form.rank = sequence.getRank();
  form.isMixed |= sequence.isMixed() || form.rank != sequence.getRank();
}

void Junction::append(const Form &form, Datum datum, Tensors &parts) const {
  if (form.isOptional) {
    datum = datum.wrap();
    parts.push_back(datum.isPresent);
  }
  if (datum.tensor)
    return parts.push_back(datum.tensor);
  Sequence sequence = *datum.elements;
  if (holdsNothing(sequence))
    sequence = Sequence(createList(builder, sequence.length(), form.element));
  if (!form.isMixed)
    return parts.push_back(sequence.toList());
  auto [vectors, shapes] = sequence.flatten();
  parts.append({vectors, shapes});
}

Tensors Junction::pack(const Data &data) {
  builder.loc = loc;
  if (forms.empty())
    for (const Datum &datum : data)
      forms.push_back({{bool(datum), datum.isSequence}});
  bool isWider = false;
  for (auto [index, form, datum] : llvm::enumerate(forms, data)) {
    builder.require(
        form.isNeeded == bool(datum) && form.isSequence == datum.isSequence,
        Code::TypeMismatch, "value {0} must be a {1} on all paths, but is not",
        index, form.isSequence ? "sequence" : "tensor");
    Layout before = form;
    form.isOptional |= bool(datum.isPresent);
    if (datum.tensor && !form.isOptional)
      meet(form, datum.tensor);
    else if (datum)
      meet(form, *(datum.tensor ? datum.wrap() : datum).elements);
    isWider |= before != Layout(form);
  }
  if (std::exchange(hasPacked, true) && isWider)
    throw Widened();
  Tensors parts;
  for (auto [form, datum] : llvm::zip(forms, data))
    if (datum)
      append(form, datum, parts);
  return parts;
}

Data Junction::unpack(ArrayRef<Tensor> parts) const {
  auto takeIf = [&](bool isThere) {
    return isThere ? parts.consume_front() : Tensor();
  };
  Data data;
  for (const Form &form : forms) {
    Datum &datum = data.emplace_back();
    datum.isSequence = form.isSequence;
    datum.isPresent = takeIf(form.isOptional);
    Tensor value = takeIf(form.isNeeded);
    if (form.isSequence || form.isOptional)
      datum.elements.emplace(value, takeIf(form.isMixed));
    else
      datum.tensor = value;
  }
  return data;
}

Data Junction::settle(Flow &flow, function_ref<Tensors()> build) {
  while (true) {
    try {
      return unpack(build());
    } catch (const Widened &) {
      hasPacked = false;
      flow.countRetry();
    }
  }
}

//===----------------------------------------------------------------------===//
// Branches and loops
//===----------------------------------------------------------------------===//

void Flow::countRetry() {
  builder.require(++retries <= kMaxRetries, Code::Limit,
                  "where paths differ in rank, what follows is imported once "
                  "for each, up to {0} times, but this model needs more; "
                  "settle the paths with --input-shape or --bind",
                  kMaxRetries);
}

/// Whether both are computed alike, as far as `depth` ops tell.
static bool isSame(Value lhs, Value rhs, int depth) {
  Operation *one = lhs.getDefiningOp(), *other = rhs.getDefiningOp();
  if (lhs == rhs || depth == 0 || !one || !other)
    return lhs == rhs;
  return isa<RuleOpInterface>(one) && one->getName() == other->getName() &&
         lhs.getType() == rhs.getType() &&
         one->getAttrDictionary() == other->getAttrDictionary() &&
         llvm::equal(one->getOperands(), other->getOperands(),
                     [&](Value a, Value b) { return isSame(a, b, depth - 1); });
}

/// Exporters test one extent again and again, and each test would double the
/// paths.
std::optional<bool> Flow::decide(Tensor condition) const {
  constexpr int kDepth = 4;
  for (auto [earlier, truth] : assumed)
    if (isSame(earlier, condition, kDepth))
      return truth;
  return getKnownTruth(condition);
}

Data Flow::branch(Tensor condition, Path onTrue, Path onFalse, bool canSplit) {
  condition = toScalar(condition);
  if (std::optional<bool> truth = decide(condition))
    return *truth ? onTrue() : onFalse();
  Junction junction(builder, canSplit);
  auto follow = [&](Path path, bool truth) {
    assumed.emplace_back(condition, truth);
    llvm::scope_exit forget([&] { assumed.pop_back(); });
    return junction.pack(path());
  };
  return junction.settle(*this, [&] {
    return buildIf(
        condition, [&] { return follow(onTrue, true); },
        [&] { return follow(onFalse, false); });
  });
}

Data Flow::loop(int64_t first, const Data &inits, Test test, Step step) {
  Junction junction(builder, /*splitsShapes=*/false);
  // The counter comes last, where the lowering looks for one.
  auto testParts = [&](ArrayRef<Tensor> parts) {
    return test(parts.back(), junction.unpack(parts));
  };
  return junction.settle(*this, [&] {
    int before = retries;
    Tensors parts = junction.pack(inits);
    parts.push_back(builder.extent(first));
    return buildWhile(builder, parts, testParts, [&](ArrayRef<Tensor> now) {
      // The attempts at a body replace each other, so only one counts.
      retries = before;
      Tensors next = junction.pack(step(
          measureExtent(now.back(), "the iteration"), junction.unpack(now)));
      next.push_back(now.back() + 1);
      return next;
    });
  });
}

} // namespace plumb::onnx_import
