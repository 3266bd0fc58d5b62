// Says where each side of a broken requirement came from.
//
// A trace goes back from an operand to the input, weight or node that set the
// extent, rank or type at fault. To learn which operand's axis an extent
// follows from, it applies the op's own rule to operands whose extents are all
// symbols. Each trace becomes a note:
//
//   5 comes from input 'data' (1x3x224x224): 224 > 111 at 'conv0' > 5 at 'pool'

#ifndef PLUMB_DIALECT_PLUMB_IR_TRACE_H
#define PLUMB_DIALECT_PLUMB_IR_TRACE_H

#include "plumb/Dialect/Plumb/IR/Rule.h"

namespace plumb {

/// Whether nodes of this `SourceNode::kind` hold a model's own data.
bool isConstantKind(llvm::StringRef kind);

/// A source node on the way from a cause to a failure. In IR that names no
/// source nodes, it is an op or an argument.
struct TraceStep {
  std::string name;
  /// As `SourceNode::kind`.
  std::string kind;
  /// The extent, rank, shape or element type, after this node.
  std::string value;
  /// The type of the tensor that has it.
  std::string type;
  /// The axis of an extent, or else -1.
  int64_t axis = -1;
  /// How many nodes between the previous step and this one changed nothing.
  int64_t skipped = 0;
  /// False for a step that merely hands the operand over, or receives it.
  bool changes = true;

  bool isConstant() const { return isConstantKind(kind); }
};

/// The origin comes first. The last step is the node that fails, or one that
/// joins this trace with others and so is the origin of a further one.
using Trace = std::vector<TraceStep>;

/// Adds the notes that explain `culprits`.
void attachTraces(mlir::Diagnostic &diagnostic,
                  llvm::ArrayRef<Culprit> culprits);

/// Adds a note with the elements of `operand`, if it is a short list of known
/// integers, such as a shape.
void attachKnownIntegers(mlir::Diagnostic &diagnostic, mlir::Value operand);

/// The notes for a condition of `op` that only a run can decide. Each op on the
/// way takes one from `budget`, and there are no notes once that is spent.
std::vector<std::string> traceCondition(mlir::Operation *op,
                                        const Condition &condition,
                                        int64_t &budget);

/// The trace that `note` describes, which is empty for other notes.
Trace getTrace(mlir::Diagnostic &note);

/// Gives `to` a copy of each note of `from`, with its trace.
void copyNotes(mlir::Diagnostic &from, mlir::Diagnostic &to);

/// The location of a constant that the op at `loc` folds from `operand`. It
/// lets a trace go on to the weight, which is no longer an operand of anything.
mlir::Location getFoldedLocation(mlir::Location loc, mlir::Value operand);

} // namespace plumb

#endif // PLUMB_DIALECT_PLUMB_IR_TRACE_H
