// An error or a warning as data: what clashed, where each side came from, and
// what cures it. Text, JSON and pictures are all made from this.

#ifndef PLUMB_EXPLAIN_FINDING_H
#define PLUMB_EXPLAIN_FINDING_H

#include "plumb/Dialect/Plumb/IR/Trace.h"
#include "plumb/Import/Log.h"

namespace plumb {

/// A change with which inference has been seen to succeed.
struct Remedy {
  /// Ends with the flags, quoted for a shell.
  std::string message;
  /// Each replaces any flag that was given for the same tensor.
  std::vector<std::string> flags;
  std::vector<Edit> edits;
};

/// Messages are safe to print on a terminal. Names are the model's own bytes.
struct Finding {
  struct Note {
    std::string message;
    /// Empty unless the note says where something came from.
    Trace trace;
  };

  Finding(Code code, std::string message);
  explicit Finding(mlir::Diagnostic &diagnostic);

  bool isWarning() const { return code >= Code::EmptyResult; }
  /// All lines, to follow "error: " or "warning: ".
  std::string str() const;

  Code code;
  /// The source node and its op type, or both empty.
  std::string node, kind;
  /// As `describeLocation` gives it.
  std::string place;
  std::string message;
  std::vector<Note> notes;
  std::vector<Remedy> remedies;
};

/// "'conv0' (Conv): ", "model.mlir:3:8: ", or nothing.
std::string describeLocation(mlir::Location loc);

/// Says each warning once, with a note of the other nodes that have it too.
void groupWarnings(std::vector<Finding> &warnings);

/// Drops the errors that follow from an earlier one, and puts those of
/// unsupported ops first.
void dropConsequences(std::vector<Finding> &errors);

} // namespace plumb

#endif // PLUMB_EXPLAIN_FINDING_H
