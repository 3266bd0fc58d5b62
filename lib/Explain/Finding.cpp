// Turns MLIR's diagnostics into findings, and those into text.

#include "plumb/Explain/Finding.h"

#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using namespace plumb;

/// Parsers quote the text that they refuse. Later lines are indented, so that
/// none can pass for a diagnostic of its own.
static std::string makePrintable(StringRef text) {
  SmallVector<std::string> lines;
  for (StringRef line : llvm::split(text.rtrim('\n'), '\n'))
    lines.push_back(escape(line));
  return llvm::join(lines, "\n       ");
}

static std::string describePosition(Location loc) {
  auto position = loc->findInstanceOf<FileLineColLoc>();
  if (!position)
    return "";
  std::string text = makePrintable(position.getFilename());
  // The parser puts a module that the file only implies at line 0.
  if (position.getLine() != 0)
    text += ":" + std::to_string(position.getLine()) + ":" +
            std::to_string(position.getColumn());
  return text + ": ";
}

std::string plumb::describeLocation(Location loc) {
  SmallVector<SourceNode, 1> nodes = getSourceNodes(loc);
  return nodes.empty() ? describePosition(loc) : nodes.front().str() + ": ";
}

Finding::Finding(Code code, std::string message)
    : code(code), message(std::move(message)) {}

Finding::Finding(Diagnostic &diagnostic)
    : code(getCode(diagnostic)),
      place(describeLocation(diagnostic.getLocation())),
      message(makePrintable(diagnostic.str())) {
  if (auto nodes = getSourceNodes(diagnostic.getLocation()); !nodes.empty()) {
    node = nodes.front().name;
    kind = nodes.front().kind;
  }
  // A note about a source node names it in its own words.
  for (Diagnostic &note : diagnostic.getNotes())
    notes.push_back(
        {describePosition(note.getLocation()) + makePrintable(note.str()),
         getTrace(note)});
}

std::string Finding::str() const {
  std::string text = place + message;
  for (const Note &note : notes)
    text += "\n note: " + note.message;
  for (const Remedy &remedy : remedies)
    text += "\n help: " + remedy.message;
  return text;
}

void plumb::groupWarnings(std::vector<Finding> &warnings) {
  constexpr size_t kListed = 8;
  llvm::MapVector<StringRef, std::pair<Finding *, llvm::SetVector<StringRef>>>
      groups;
  for (Finding &warning : warnings)
    groups.insert({warning.message, {&warning, {}}})
        .first->second.second.insert(warning.node);
  std::vector<Finding> kept;
  for (const auto &[first, nodes] : llvm::make_second_range(groups)) {
    kept.push_back(*first);
    if (nodes.size() > 1)
      kept.back().notes.push_back(
          {"the same goes for " +
           quoteSome(nodes.getArrayRef().drop_front(), kListed)});
  }
  warnings = std::move(kept);
}

/// Whether `error` blames something that a node in `failed` has set.
static bool followsFrom(const Finding &error,
                        const llvm::StringMap<Code> &failed) {
  // Stand-ins have open extents where the real operands had fixed ones.
  if (error.code == Code::NotConstant)
    return !failed.empty() && StringRef(error.message).contains("open extent");
  return llvm::any_of(error.notes, [&](const Finding::Note &note) {
    return llvm::any_of(note.trace, [&](const TraceStep &step) {
      auto cause = failed.find(step.name);
      // A wrong shape leaves a node's element type as it should be.
      return step.changes && step.name != error.node && cause != failed.end() &&
             (error.code != Code::TypeMismatch || cause->second == error.code);
    });
  });
}

/// The weights that `error` blames directly.
static std::vector<std::string> findWeights(const Finding &error) {
  std::vector<std::string> names;
  for (const Finding::Note &note : error.notes)
    if (!note.trace.empty() && note.trace.front().isConstant() &&
        note.trace.front().axis >= 0)
      names.push_back(note.trace.front().name);
  return names;
}

void plumb::dropConsequences(std::vector<Finding> &errors) {
  llvm::StringMap<Code> failed;
  llvm::StringSet<> blamed, said;
  std::vector<Finding> kept;
  for (Finding &error : errors) {
    std::vector<std::string> weights = findWeights(error);
    // Every clash of types has the model's usual type on one side.
    bool sharesWeight = error.code == Code::ShapeMismatch &&
                        llvm::any_of(weights, [&](StringRef name) {
                          return blamed.contains(name);
                        });
    bool follows = sharesWeight || followsFrom(error, failed);
    if (!error.node.empty() && error.code != Code::UnsupportedOp)
      failed.try_emplace(error.node, error.code);
    if (follows || !said.insert(error.place + error.message).second)
      continue;
    blamed.insert_range(weights);
    kept.push_back(std::move(error));
  }
  std::ranges::stable_partition(kept, [](const Finding &error) {
    return error.code == Code::UnsupportedOp;
  });
  errors = std::move(kept);
}
