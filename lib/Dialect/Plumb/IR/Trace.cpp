// Follows culprits back to their origins, and words the notes.

#include "plumb/Dialect/Plumb/IR/Trace.h"

#include "Sources.h"
#include "plumb/Dialect/Plumb/IR/PlumbOps.h"
#include "plumb/Support/Source.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

#include <deque>

using namespace mlir;

namespace plumb {

using Aspect = Culprit::Aspect;

/// How many notes the parts of one culprit may take.
constexpr size_t kMaxNotes = 8;
/// How many changes a note lists before it leaves out the middle ones.
constexpr size_t kMaxListed = 24;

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

static Path follow(const Culprit &culprit) {
  Path path;
  for (std::optional<Culprit> at = culprit; at;) {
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

/// Keeps the last stop of each node that changed the value or moved its axis.
static Trace summarize(const Path &path, Location failure) {
  Trace trace;
  int64_t skipped = 0;
  const Stop *entry = &path.stops.back();
  bool transposes = false;
  for (size_t index : llvm::reverse(llvm::seq(path.stops.size()))) {
    const Stop &stop = path.stops[index];
    transposes |= bool(stop.at.value.getDefiningOp<TransposeOp>());
    if (index > 0 && path.stops[index - 1].loc == stop.loc)
      continue;
    bool changes =
        trace.empty() || stop.value != entry->value ||
        (transposes && stop.at.axis != entry->at.axis && stop.loc != failure);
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
    transposes = false;
  }
  return trace;
}

//===----------------------------------------------------------------------===//
// Notes
//===----------------------------------------------------------------------===//

static std::string describeOrigin(const Path &path, const TraceStep &origin) {
  std::string text = SourceNode{origin.name, origin.kind}.str();
  const Stop &stop = path.stops.back();
  if (!path.fork.parts.empty()) {
    auto describe = [](const Culprit &part) { return makeStop(part).value; };
    return text + ", as " +
           llvm::join(llvm::map_range(path.fork.parts, describe),
                      path.fork.joiner);
  }
  if (origin.kind == "input" || origin.kind == "weight")
    text = origin.kind + " " + quote(origin.name);
  else if (origin.isConstant())
    text = "constant " + quote(origin.name);
  else
    return text;
  return text + " (" + describeAspect(stop.type, Aspect::Shape, 0) + ")";
}

static std::string describe(const Path &path, const Trace &trace) {
  SmallVector<std::string> changes;
  const TraceStep *previous = &trace.front();
  for (const TraceStep &step : llvm::drop_begin(trace)) {
    if (!step.changes)
      continue;
    changes.push_back((step.value == previous->value
                           ? "axis " + std::to_string(step.axis)
                           : step.value) +
                      " at " + quote(step.name));
    previous = &step;
  }
  if (changes.size() > kMaxListed) {
    auto *middle = changes.begin() + kMaxListed / 2;
    *changes.erase(middle, changes.end() - kMaxListed / 2 - 1) = "...";
  }
  bool isWhole = path.stops.front().at.aspect == Aspect::Shape;
  std::string text =
      (isWhole ? "the " + previous->value + " operand" : previous->value) +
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

/// Two extents that clash may have been one. If only `other` has changed since
/// then, the fault may lie in a window on this `path` that should have too.
static void noteIdleWindows(Diagnostic &diagnostic, const Path &path,
                            const Path &other) {
  constexpr size_t kMaxWindows = 6;
  DenseSet<std::pair<Value, int64_t>> shared;
  for (const Stop &stop : other.stops)
    shared.insert({stop.at.value, stop.at.axis});
  SmallVector<std::string> names;
  const Stop &end = path.stops.front();
  for (const Stop &stop : path.stops) {
    if (stop.value != end.value || names.size() > kMaxWindows)
      return;
    if (!shared.contains({stop.at.value, stop.at.axis})) {
      if (slidesWindow(stop.at))
        names.push_back(quote(makeStep(stop).name));
      continue;
    }
    if (!names.empty() && end.value != other.stops.front().value)
      diagnostic.attachNote(end.loc)
          << "after " << quote(makeStep(stop).name) << ", one side stays "
          << end.value << " through " << llvm::join(llvm::reverse(names), ", ");
    return;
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
  if (culprit.axis < 0)
    culprit.axis += std::ssize(*shape);
  if (culprit.aspect != Aspect::Extent ||
      (culprit.axis >= 0 && culprit.axis < std::ssize(*shape)))
    all.push_back(culprit);
  return all;
}

void attachTraces(Diagnostic &diagnostic, ArrayRef<Culprit> culprits) {
  Location failure = diagnostic.getLocation();
  llvm::StringSet<> said;
  SmallVector<Path, 2> extents;
  for (const Culprit &culprit : culprits) {
    std::deque<Culprit> work = resolve(culprit);
    for (size_t count = 0; !work.empty() && count < kMaxNotes; ++count) {
      Path path = follow(work.front());
      work.pop_front();
      llvm::append_range(work, path.fork.parts);
      Trace trace = summarize(path, failure);
      std::string text = describe(path, trace);
      // A literal of the failing node's own formula has nothing to tell.
      bool isOwn = path.stops.back().loc == failure && path.fork.parts.empty();
      if (!isOwn && said.insert(text).second)
        attachTrace(diagnostic.attachNote(path.stops.back().loc) << text,
                    trace);
      if (count == 0 && culprit.aspect == Aspect::Extent)
        extents.push_back(std::move(path));
    }
  }
  if (extents.size() == 2) {
    noteIdleWindows(diagnostic, extents[0], extents[1]);
    noteIdleWindows(diagnostic, extents[1], extents[0]);
  }
}

} // namespace plumb
