// Merges a finding's traces into one graph. Each trace is a path, and so needs
// only a lane of its own: no general layout is called for.

#include "Diagram.h"

#include "plumb/Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

using namespace mlir;

namespace plumb {

constexpr size_t kMaxLabel = 40;
/// How many steps of a long trace are kept at either end.
constexpr size_t kKeptSteps = 8;

/// The start of the character in which the byte `at` lies.
static size_t findBoundary(StringRef text, size_t at) {
  while (at < text.size() && (text[at] & 0xC0) == 0x80)
    --at;
  return at;
}

/// The end of a long name says the most.
static std::string makeLabel(StringRef raw) {
  std::string text = escape(raw);
  if (text.size() > kMaxLabel) {
    size_t head = findBoundary(text, kMaxLabel / 4);
    size_t tail = findBoundary(text, text.size() - (kMaxLabel - head - 3));
    text.replace(head, tail - head, "...");
  }
  return text;
}

static void wrap(StringRef text, std::vector<std::string> &lines) {
  for (StringRef rest : llvm::split(text, '\n'))
    while (!(rest = rest.trim(' ')).empty()) {
      size_t length = findBoundary(rest, Diagram::kMaxLine);
      if (rest.size() > length)
        length = std::min(length, rest.rfind(' ', length));
      lines.push_back(rest.take_front(length).str());
      rest = rest.substr(length);
    }
}

static Trace shorten(Trace trace) {
  if (trace.size() <= 2 * kKeptSteps + 1)
    return trace;
  auto first = trace.begin() + kKeptSteps, last = trace.end() - kKeptSteps;
  for (const TraceStep &step : llvm::make_range(first, last))
    last->skipped += step.skipped + 1;
  trace.erase(first, last);
  return trace;
}

namespace {
/// The boxes and arrows that one trace has added.
struct Strand {
  SmallVector<size_t> boxes, arrows;
};

class Merger {
public:
  explicit Merger(Diagram &diagram) : diagram(diagram) {}
  Strand add(const Trace &trace);

private:
  size_t addBox(const TraceStep &step, int visit, Strand &strand);

  Diagram &diagram;
  std::map<std::pair<std::string, int>, size_t> known;
  DenseSet<std::pair<size_t, size_t>> joined;
};
} // namespace

size_t Merger::addBox(const TraceStep &step, int visit, Strand &strand) {
  auto [entry, isNew] =
      known.try_emplace({step.name, visit}, diagram.boxes.size());
  if (isNew) {
    strand.boxes.push_back(entry->second);
    diagram.boxes.push_back({escape(step.name),
                             {makeLabel(step.name), makeLabel(step.kind)},
                             Diagram::Role::Failure});
  }
  return entry->second;
}

Strand Merger::add(const Trace &trace) {
  Strand strand;
  // A path may come by a loop's node twice. The last visit is the shared one.
  llvm::StringMap<int> visitsLeft;
  for (const TraceStep &step : trace)
    ++visitsLeft[step.name];
  size_t from = 0;
  for (auto [index, step] : llvm::enumerate(trace)) {
    size_t to = addBox(step, --visitsLeft[step.name], strand);
    Diagram::Box &box = diagram.boxes[to];
    if (step.changes && box.label[1] == makeLabel(step.kind))
      box.label[1] = makeLabel(step.kind + ": " + step.value);
    if (index > 0 && joined.insert({from, to}).second) {
      strand.arrows.push_back(diagram.arrows.size());
      diagram.arrows.push_back({from, to, {makeLabel(trace[index - 1].type)}});
      if (step.skipped > 0)
        diagram.arrows.back().label[1] =
            llvm::formatv("through {0} {1}", step.skipped,
                          step.skipped == 1 ? "node" : "nodes");
    }
    from = to;
  }
  return strand;
}

/// Each box stands as low as its arrows allow, and gets its role from them.
static void assignRows(Diagram &diagram) {
  std::vector<size_t> heights(diagram.boxes.size());
  for (size_t round = 0; round < heights.size(); ++round)
    for (const Diagram::Arrow &arrow : diagram.arrows)
      heights[arrow.from] =
          std::max(heights[arrow.from], heights[arrow.to] + 1);
  diagram.rows = *llvm::max_element(heights) + 1;
  for (auto [box, height] : llvm::zip(diagram.boxes, heights)) {
    box.row = diagram.rows - 1 - height;
    if (height > 0)
      box.role = Diagram::Role::Origin;
  }
  for (const Diagram::Arrow &arrow : diagram.arrows)
    if (heights[arrow.to] > 0)
      diagram.boxes[arrow.to].role = Diagram::Role::Step;
}

/// Gives each strand the first lane that has room for it.
static void assignLanes(Diagram &diagram, ArrayRef<Strand> strands) {
  // A lane has an even cell for each row, and an odd one for the gap below it.
  DenseSet<std::pair<size_t, size_t>> taken;
  for (const Strand &strand : strands) {
    SmallVector<size_t> cells;
    for (size_t box : strand.boxes)
      cells.push_back(2 * diagram.boxes[box].row);
    for (size_t index : strand.arrows) {
      const Diagram::Arrow &arrow = diagram.arrows[index];
      for (size_t cell = 2 * diagram.boxes[arrow.from].row + 1;
           cell < 2 * diagram.boxes[arrow.to].row; ++cell)
        cells.push_back(cell);
    }
    size_t lane = 0;
    while (llvm::any_of(
        cells, [&](size_t cell) { return taken.contains({lane, cell}); }))
      ++lane;
    for (size_t cell : cells)
      taken.insert({lane, cell});
    for (size_t box : strand.boxes)
      diagram.boxes[box].lane = lane;
    for (size_t arrow : strand.arrows)
      diagram.arrows[arrow].lane = lane;
    diagram.lanes = std::max(diagram.lanes, lane + 1);
  }
}

Diagram::Diagram(const Finding &finding) {
  wrap((finding.isWarning() ? "warning: " : "error: ") + finding.place +
           finding.message,
       heading);
  for (const Remedy &remedy : finding.remedies)
    wrap("help: " + remedy.message, help);

  Merger merger(*this);
  std::vector<Strand> strands;
  for (const Finding::Note &note : finding.notes)
    if (!note.trace.empty())
      strands.push_back(merger.add(shorten(note.trace)));
  if (boxes.empty() && !finding.kind.empty())
    strands.push_back(merger.add(
        {{.name = finding.node, .kind = finding.kind, .changes = false}}));
  if (boxes.empty())
    return;
  assignRows(*this);
  assignLanes(*this, strands);
}

} // namespace plumb
