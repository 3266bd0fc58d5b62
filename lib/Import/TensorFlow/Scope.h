// Imports the nodes of a graph on demand, from the ports that are asked for.
//
// A scope is one import of a graph into one region. A function body that is
// used twice has one `Graph` and two scopes.

#ifndef PLUMB_LIB_IMPORT_TENSORFLOW_SCOPE_H
#define PLUMB_LIB_IMPORT_TENSORFLOW_SCOPE_H

#include "Files.h"
#include "Graph.h"
#include "Inference.h"
#include "Structure.h"
#include "Variables.h"

#include "plumb/Import/ModelBuilder.h"

#include "llvm/ADT/SetVector.h"

#include <variant>

namespace plumb::tf_import {

/// Flows along a branch that is not taken.
struct Dead {};
/// Depends on a node that has failed, or is unsupported.
struct Failed {};
/// A reference to a variable, or its handle. Reading it gives a tensor.
struct Variable {
  const GraphNode *node;
};
/// A string, say. It may be passed on, but using it is an error.
struct Unusable {
  const GraphNode *origin;
  std::string reason;
};

/// What flows along an edge. A null tensor is an output that the node lacks.
using Datum = std::variant<Tensor, Dead, Failed, Variable, Unusable>;
using Data = llvm::SmallVector<Datum, 1>;

/// What all the scopes of a model share.
class ModelState {
public:
  ModelState(ModelBuilder &builder, ModelFiles files);

  const Graph &getFunction(llvm::StringRef name);
  /// Reads a variable, and reports any other datum that is no tensor.
  Tensor toTensor(const Datum &datum);
  /// The same, but an output that its node lacks is an error too.
  Tensor toComputedTensor(const Datum &datum);

  Structure &getStructure(const Graph &body);
  /// Marks these results of a function as used, and its checks. Returns the
  /// arguments that are used, by this call or any other.
  llvm::SmallVector<size_t> useResults(llvm::StringRef function,
                                       llvm::ArrayRef<size_t> results);

  ModelBuilder &builder;
  const ModelFiles files;
  const FunctionLibrary library;
  Graph graph;
  /// The nodes that only training needs, unless `--inference` has removed them.
  TrainingNodes training;
  /// The nodes that have no results, and whose functions may be unexamined.
  llvm::SetVector<const GraphNode *> unreached;
  /// How many function bodies are being imported.
  unsigned depth = 0;
  /// Whether what is being imported will be thrown away.
  bool isProbing = false;

private:
  Variables variables;
  /// The body of the model's function.
  mlir::Block *entry;
  llvm::DenseMap<const GraphNode *, Tensor> variableValues;
  llvm::StringMap<std::unique_ptr<Graph>> functions;
  std::map<const Graph *, Structure> structures;
};

/// What a scope knows of the way through some guards.
struct Path {
  enum State : uint8_t { Taken, NotTaken, Unevaluated, KnownAtRunTime } state;
  /// For the last two states, the first predicate that is not decided.
  Port predicate = {};
};

class Scope {
public:
  /// `prefix` goes in front of the names of the nodes.
  Scope(ModelState &model, const Graph &graph, std::string prefix = "")
      : model(model), graph(graph), structure(model.getStructure(graph)),
        prefix(std::move(prefix)) {}
  /// A region within `outer`, which runs only if `predicate` is `side`.
  Scope(Scope &outer, Port predicate, bool side)
      : model(outer.model), graph(outer.graph), structure(outer.structure),
        prefix(outer.prefix), outer(&outer), assumed(predicate, side) {}

  /// Gives `node` its outputs, so that it is never imported.
  void define(const GraphNode &node, Data outputs);
  /// Imports what `port` needs at the builder's insertion point.
  Datum evaluate(Port port);
  /// Nothing if `port` has not been evaluated.
  std::optional<Datum> lookup(Port port) const;
  /// Whether the import has come to `node`, even if that was defined.
  bool wasNeeded(const GraphNode &node) const { return needed.contains(&node); }

  /// The value that a predicate is known to have here.
  std::optional<bool> decide(Port predicate) const;
  Path findPath(llvm::ArrayRef<Guard> guards);

  /// Imports some `results` of a function at the builder's insertion point.
  Data call(const GraphNode &caller, llvm::StringRef function,
            llvm::ArrayRef<Datum> arguments, llvm::ArrayRef<size_t> results);

  mlir::Location getLocation(const GraphNode &node) const;

  ModelState &model;
  const Graph &graph;
  Structure &structure;
  const std::string prefix;

private:
  /// Evaluates `node`, or else returns ports that must be evaluated first.
  Ports advance(GraphNode &node);
  void import(const GraphNode &node, llvm::ArrayRef<Port> needs);
  void noteUnsupported(const GraphNode &node) const;
  void markNeeded(const GraphNode &node);

  Scope *outer = nullptr;
  std::pair<Port, bool> assumed;
  llvm::DenseMap<const GraphNode *, Data> outputs;
  /// The nodes whose outputs are all dead, or have all failed.
  llvm::DenseMap<const GraphNode *, Datum> skipped;
  llvm::DenseSet<const GraphNode *> needed;
};

/// The value of a scalar that is known at compile time.
std::optional<int64_t> getKnownInteger(const Datum &datum);

} // namespace plumb::tf_import

#endif // PLUMB_LIB_IMPORT_TENSORFLOW_SCOPE_H
