// Follows culprits back to their origins, and words the notes.

#include "plumb/Dialect/Plumb/IR/Trace.h"

#include "Sources.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Support/Source.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/InterleavedRange.h"

#include <deque>

using namespace mlir;

namespace plumb {

using Aspect = Culprit::Aspect;

/// How many notes the parts of one culprit may take.
constexpr size_t kMaxNotes = 8;
/// How many changes a note lists before it leaves out the middle ones.
constexpr size_t kMaxListed = 24;
/// How many nodes of one path have their attributes shown.
constexpr size_t kMaxDetails = 8;
/// The longest formula of an open extent that a list of changes shows.
constexpr size_t kMaxFormula = 32;

bool isConstantKind(StringRef kind) {
  return llvm::is_contained(
      {"weight", "Const", "Constant", "VarHandleOp", "Variable", "VariableV2"},
      kind);
}

Code Culprits::getCode() const {
  if (code || empty())
    return code.value_or(Code::InvalidModel);
  return front().aspect == Aspect::ElementType ? Code::TypeMismatch
         : front().aspect == Aspect::Rank      ? Code::RankMismatch
                                               : Code::ShapeMismatch;
}

//===----------------------------------------------------------------------===//
// Paths
//===----------------------------------------------------------------------===//

namespace {
struct Stop {
  Culprit at;
  Location loc;
  Type type;
  std::string value;
};

/// The values that a culprit's aspect passed through, the culprit first.
struct Path {
  std::vector<Stop> stops;
  /// What the last stop joins, if it is no origin.
  Sources fork;
};
} // namespace

static Stop makeStop(const Culprit &at) {
  Type type = at.value.getType();
  return {at, at.value.getLoc(), type,
          describeAspect(type, at.aspect, at.axis)};
}

/// The folded constant's place, and the weight's place and type.
static FusedLocWith<TypeAttr> asFolded(Location loc) {
  auto folded = dyn_cast<FusedLocWith<TypeAttr>>(loc);
  return folded && folded.getLocations().size() == 2 ? folded : nullptr;
}

Location getFoldedLocation(Location loc, Value operand) {
  Location origin = operand.getLoc();
  auto type = TypeAttr::get(operand.getType());
  if (FusedLocWith<TypeAttr> earlier = asFolded(origin)) {
    origin = earlier.getLocations().back();
    type = earlier.getMetadata();
  }
  if (origin == loc || !isa<NameLoc>(origin) || !isa<NameLoc>(loc))
    return loc;
  return FusedLoc::get(loc.getContext(), {loc, origin}, type);
}

/// Adds the weight that the path's last stop was folded from, if there is one.
static void unfold(std::vector<Stop> &stops) {
  FusedLocWith<TypeAttr> folded = asFolded(stops.back().loc);
  if (!folded)
    return;
  stops.back().loc = folded.getLocations().front();
  Stop weight = stops.back();
  weight.loc = folded.getLocations().back();
  weight.type = folded.getMetadata().getValue();
  auto describe = [&](int64_t axis) {
    return describeAspect(weight.type, weight.at.aspect, axis);
  };
  if (weight.at.aspect == Aspect::Extent) {
    auto axes = llvm::seq(std::ssize(findShape(weight.type).value_or(Shape())));
    auto found = llvm::find_if(
        axes, [&](int64_t axis) { return describe(axis) == weight.value; });
    if (found == axes.end())
      return;
    weight.at.axis = *found;
  }
  weight.value = describe(weight.at.axis);
  stops.push_back(weight);
}

/// Where axes were merged only to be split again, picks the part that was
/// split off, and forgets that the extent changed in between.
static std::optional<Culprit> cancelSplit(std::vector<Stop> &stops,
                                          const Sources &fork) {
  std::string whole = stops.back().value;
  auto split = llvm::find_if(llvm::reverse(stops), [&](const Stop &stop) {
    return stop.value != whole;
  });
  if (split == stops.rend() || fork.joiner != " x ")
    return std::nullopt;
  // Equal parts are told apart by the axis that they had.
  std::optional<Culprit> picked;
  for (const Culprit &part : fork.parts)
    if (makeStop(part).value == split->value &&
        (!picked || part.axis == split->at.axis))
      picked = part;
  if (picked)
    stops.erase(split.base(), stops.end());
  return picked;
}

static Path follow(const Culprit &culprit, int64_t &budget) {
  Path path;
  for (std::optional<Culprit> at = culprit; at && budget >= 0; --budget) {
    path.stops.push_back(makeStop(*at));
    Sources sources = findSources(*at);
    if (sources.parts.size() > 1) {
      if (!(at = cancelSplit(path.stops, sources)))
        path.fork = sources;
    } else {
      at = sources.parts.empty() ? std::nullopt
                                 : std::optional(sources.parts.front());
    }
  }
  if (budget >= 0)
    unfold(path.stops);
  return path;
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

static TraceStep makeStep(const Stop &stop) {
  TraceStep step;
  if (auto nodes = getSourceNodes(stop.loc); !nodes.empty()) {
    step.name = nodes.back().name;
    step.kind = nodes.back().kind;
  } else if (auto argument = dyn_cast<BlockArgument>(stop.at.value)) {
    step.name = "%arg" + std::to_string(argument.getArgNumber());
    step.kind = "input";
  } else {
    auto position = stop.loc->findInstanceOf<FileLineColLoc>();
    step.name = position ? "line " + std::to_string(position.getLine()) : "";
    step.kind = stop.at.value.getDefiningOp()->getName().getStringRef();
  }
  step.value = stop.value;
  if (findShape(stop.type))
    step.type = describeType(stop.type);
  step.axis = stop.at.aspect == Aspect::Extent ? stop.at.axis : -1;
  return step;
}

/// The step in which the node at `loc` takes what `last` has given.
static TraceStep makeReceiver(Location loc, const TraceStep &last) {
  TraceStep step{.value = last.value, .changes = false};
  if (auto nodes = getSourceNodes(loc); !nodes.empty()) {
    step.name = nodes.front().name;
    step.kind = nodes.front().kind;
  } else if (auto position = loc->findInstanceOf<FileLineColLoc>()) {
    step.name = "line " + std::to_string(position.getLine());
  }
  return step;
}

/// Keeps the last stop of each node that changed the value or moved its axis.
static Trace summarize(const Path &path, Location failure) {
  Trace trace;
  int64_t skipped = 0;
  const Stop *entry = &path.stops.back();
  bool movesAxes = false;
  for (size_t index : llvm::reverse(llvm::seq(path.stops.size()))) {
    const Stop &stop = path.stops[index];
    movesAxes |=
        isa_and_present<GatherOp, TransposeOp>(stop.at.value.getDefiningOp());
    if (index > 0 && path.stops[index - 1].loc == stop.loc)
      continue;
    bool changes =
        trace.empty() || stop.value != entry->value ||
        (movesAxes && stop.at.axis != entry->at.axis && stop.loc != failure);
    // The failing node has only broadcast an operand to suit the others.
    if (stop.loc == failure && !trace.empty() &&
        stop.at.aspect != Aspect::Extent &&
        stop.at.aspect != Aspect::ElementType)
      break;
    bool handsOver = stop.loc != failure &&
                     (index == 0 || path.stops[index - 1].loc == failure);
    if (changes || handsOver) {
      trace.push_back(makeStep(stop));
      trace.back().skipped = std::exchange(skipped, 0);
      trace.back().changes = changes;
    } else {
      ++skipped;
    }
    entry = &stop;
    movesAxes = false;
  }
  if (TraceStep end = makeReceiver(failure, trace.back());
      end.name != trace.back().name)
    trace.push_back(std::move(end));
  return trace;
}

//===----------------------------------------------------------------------===//
// Notes
//===----------------------------------------------------------------------===//

static bool holdsData(const TraceStep &step) {
  return step.kind == "input" || step.isConstant();
}

/// "input 'x'", "constant 'c'" or "'conv0' (Conv)".
static std::string describeNode(const TraceStep &step) {
  if (!holdsData(step))
    return SourceNode{step.name, step.kind}.str();
  bool isPlain = step.kind == "input" || step.kind == "weight";
  return (isPlain ? step.kind : "constant") + " " + quote(step.name);
}

static std::string describeOrigin(const Path &path, const TraceStep &origin) {
  std::string text = describeNode(origin);
  if (!path.fork.parts.empty()) {
    auto describe = [](const Culprit &part) { return makeStop(part).value; };
    return text + ", as " +
           llvm::join(llvm::map_range(path.fork.parts, describe),
                      path.fork.joiner);
  }
  std::optional<Shape> shape = findShape(path.stops.back().type);
  if (!holdsData(origin) || !shape)
    return text;
  // A lone number could be taken for the value.
  StringRef unit = shape->size() != 1    ? ""
                   : shape->front() == 1 ? " element"
                                         : " elements";
  return text + " (" + toString(*shape) + unit.str() + ")";
}

static std::string describe(const Path &path, const Trace &trace) {
  SmallVector<std::string> changes;
  const TraceStep *previous = &trace.front();
  for (const TraceStep &step : llvm::drop_begin(trace)) {
    if (!step.changes)
      continue;
    changes.push_back((step.value == previous->value
                           ? "axis " + std::to_string(step.axis)
                       : step.value.size() > kMaxFormula ? "changed"
                                                         : step.value) +
                      " at " + quote(step.name));
    previous = &step;
  }
  if (changes.size() > kMaxListed) {
    auto *middle = changes.begin() + kMaxListed / 2;
    *changes.erase(middle, changes.end() - kMaxListed / 2 - 1) = "...";
  }
  bool isWhole = path.stops.front().at.aspect == Aspect::Shape;
  if (isWhole && changes.empty() && holdsData(trace.front()))
    return "the shape " + previous->value + " is that of " +
           describeNode(trace.front());
  std::string text =
      (isWhole ? "the shape " + previous->value : previous->value) +
      " comes from " + describeOrigin(path, trace.front());
  if (!changes.empty())
    text += ": " + trace.front().value + " > " + llvm::join(changes, " > ");
  return text;
}

static void attachTrace(Diagnostic &note, const Trace &trace) {
  Builder builder(note.getLocation().getContext());
  for (const TraceStep &step : trace) {
    note.getMetadata().emplace_back(
        builder.getStrArrayAttr({step.name, step.kind, step.value, step.type}));
    note.getMetadata().emplace_back(
        builder.getDenseI64ArrayAttr({step.axis, step.skipped, step.changes}));
  }
}

Trace getTrace(Diagnostic &note) {
  Trace trace;
  for (ArrayRef rest = note.getMetadata(); rest.size() >= 2;
       rest = rest.drop_front(2)) {
    auto text = [&](size_t index) {
      return cast<StringAttr>(cast<ArrayAttr>(rest[0].getAsAttribute())[index])
          .str();
    };
    auto numbers = cast<DenseI64ArrayAttr>(rest[1].getAsAttribute());
    trace.push_back({text(0), text(1), text(2), text(3), numbers[0], numbers[1],
                     numbers[2] != 0});
  }
  return trace;
}

void copyNotes(Diagnostic &from, Diagnostic &to) {
  for (Diagnostic &note : from.getNotes())
    (to.attachNote(note.getLocation()) << note.str()).getMetadata() =
        note.getMetadata();
}

/// Where two extents that clash were last the same: a position on each path.
static std::optional<std::pair<size_t, size_t>> findFork(const Path &one,
                                                         const Path &other) {
  DenseMap<std::pair<Value, int64_t>, size_t> positions;
  for (auto [index, stop] : llvm::enumerate(other.stops))
    positions.try_emplace({stop.at.value, stop.at.axis}, index);
  for (auto [index, stop] : llvm::enumerate(one.stops))
    if (auto found = positions.find({stop.at.value, stop.at.axis});
        found != positions.end())
      return {{index, found->second}};
  return std::nullopt;
}

/// The fault may be an attribute, even of a node that changed nothing: a stride
/// of 1 that should have been 2. Those that did change the extent come first.
static void noteAttributes(Diagnostic &diagnostic, ArrayRef<Stop> stops,
                           llvm::StringSet<> &said) {
  SmallVector<std::pair<size_t, std::string>> details;
  for (bool changes : {true, false})
    for (size_t index = 0; index + 1 < stops.size(); ++index)
      if (details.size() < kMaxDetails &&
          (stops[index].value != stops[index + 1].value) == changes)
        if (std::string text = describeAttributes(stops[index].at);
            !text.empty())
          details.emplace_back(index, std::move(text));
  llvm::sort(details, std::greater());
  for (const auto &[index, attributes] : details) {
    TraceStep step = makeStep(stops[index]);
    std::string text =
        SourceNode{step.name, step.kind}.str() + " has " + attributes;
    if (said.insert(text).second)
      diagnostic.attachNote(stops[index].loc) << text;
  }
}

/// The aspects that stand for `culprit`, with axes counted from the start.
static std::deque<Culprit> resolve(Culprit culprit) {
  std::optional<Shape> shape;
  if (!culprit.value || !(shape = findShape(culprit.value.getType())))
    return {};
  std::deque<Culprit> all;
  if (culprit.aspect == Aspect::Count) {
    for (auto [axis, extent] : llvm::enumerate(*shape))
      if (extent != 1)
        all.push_back(extentOf(culprit.value, int64_t(axis)));
    return all.empty() ? std::deque<Culprit>{culprit.value} : all;
  }
  // What counts in a scalar is its value, which `attachKnownIntegers` gives.
  if (culprit.aspect == Aspect::Shape && shape->empty() &&
      getKnownExtents(culprit.value))
    return {};
  if (culprit.axis < 0)
    culprit.axis += std::ssize(*shape);
  if (culprit.aspect != Aspect::Extent ||
      (culprit.axis >= 0 && culprit.axis < std::ssize(*shape)))
    all.push_back(culprit);
  return all;
}

namespace {
/// A note, before it has a diagnostic.
struct Origin {
  Path path;
  Trace trace;
  std::string text;
  /// False for the path of something that was joined into a culprit.
  bool isCulprit;
};
} // namespace

static std::vector<Origin> findOrigins(ArrayRef<Culprit> culprits,
                                       Location failure, int64_t &budget) {
  std::vector<Origin> origins;
  for (const Culprit &culprit : culprits) {
    std::deque<std::pair<Culprit, Location>> work;
    for (const Culprit &each : resolve(culprit))
      work.emplace_back(each, failure);
    size_t own = work.size();
    for (size_t count = 0; !work.empty() && count < std::max(own, kMaxNotes);
         ++count) {
      auto [at, receiver] = work.front();
      work.pop_front();
      Path path = follow(at, budget);
      if (budget < 0)
        return {};
      for (const Culprit &part : path.fork.parts)
        work.emplace_back(part, path.stops.back().loc);
      // A literal of the failing node's own formula has nothing to tell.
      if (path.stops.back().loc == failure && path.fork.parts.empty())
        continue;
      Trace trace = summarize(path, receiver);
      std::string text = describe(path, trace);
      origins.push_back({std::move(path), trace, text, count < own});
    }
  }
  return origins;
}

void attachTraces(Diagnostic &diagnostic, ArrayRef<Culprit> culprits) {
  int64_t budget = std::numeric_limits<int64_t>::max();
  std::vector<Origin> origins =
      findOrigins(culprits, diagnostic.getLocation(), budget);
  llvm::StringSet<> said;
  SmallVector<const Path *, 2> sides;
  for (const Origin &origin : origins) {
    if (said.insert(origin.text).second)
      attachTrace(diagnostic.attachNote(origin.path.stops.back().loc)
                      << origin.text,
                  origin.trace);
    if (origin.isCulprit &&
        origin.path.stops.front().at.aspect == Aspect::Extent)
      sides.push_back(&origin.path);
  }

  std::optional<std::pair<size_t, size_t>> fork;
  if (culprits.size() == 2 && sides.size() == 2)
    fork = findFork(*sides[0], *sides[1]);
  if (!fork) {
    for (const Origin &origin : origins)
      noteAttributes(diagnostic, origin.path.stops, said);
    return;
  }
  const Stop &shared = sides[0]->stops[fork->first];
  diagnostic.attachNote(shared.loc)
      << "both are " << shared.value << " at " << quote(makeStep(shared).name)
      << ", where the two paths part";
  noteAttributes(diagnostic,
                 ArrayRef(sides[0]->stops).take_front(fork->first + 1), said);
  noteAttributes(diagnostic,
                 ArrayRef(sides[1]->stops).take_front(fork->second + 1), said);
}

void attachKnownIntegers(Diagnostic &diagnostic, Value operand) {
  if (!isIndexType(getElementType(operand)) || getRank(operand) > 2 ||
      operand.getLoc() == diagnostic.getLocation() ||
      getSourceNodes(operand.getLoc()).empty())
    return;
  std::optional<Shape> known = getKnownExtents(operand);
  if (!known || std::ssize(*known) > 2 * kMaxRank)
    return;
  TraceStep step = makeStep(makeStop(operand));
  step.value = getRank(operand) == 0 ? known->front().str()
                                     : llvm::interleaved_array(*known).str();
  step.type += ": " + step.value;
  attachTrace(diagnostic.attachNote(operand.getLoc())
                  << describeNode(step)
                  << (holdsData(step) ? " is " : " gives ") << step.value,
              {step, makeReceiver(diagnostic.getLocation(), step)});
}

std::vector<std::string>
traceCondition(Operation *op, const Condition &condition, int64_t &budget) {
  std::vector<std::string> notes;
  if (budget > 0)
    for (Origin &origin :
         findOrigins(findCulprits(op, condition), op->getLoc(), budget))
      if (!llvm::is_contained(notes, origin.text))
        notes.push_back(std::move(origin.text));
  return notes;
}

} // namespace plumb
