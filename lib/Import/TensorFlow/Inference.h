// What `--inference` does to a graph that was built for training.

#ifndef PLUMB_LIB_IMPORT_TENSORFLOW_INFERENCE_H
#define PLUMB_LIB_IMPORT_TENSORFLOW_INFERENCE_H

#include "Graph.h"

#include "plumb/Import/Training.h"

namespace plumb::tf_import {

/// Connects each batch norm to the moving statistics that the graph's update
/// ops maintain for it, and bypasses dropout.
void rewriteForInference(Graph &graph);

using TrainingNodes = llvm::DenseMap<const GraphNode *, Training>;

/// Adds the noise of each dropout, and the variance of each batch norm that is
/// spelt out, which that would bypass.
void findTrainingNodes(Graph &graph, TrainingNodes &nodes);

} // namespace plumb::tf_import

#endif // PLUMB_LIB_IMPORT_TENSORFLOW_INFERENCE_H
