// Draws the paths from the causes of errors to the nodes that fail.
//
// Only the nodes that changed a blamed value appear, so the size of the model
// does not matter. An edge has its tensor's type, and counts the nodes that it
// passes over.

#ifndef PLUMB_EXPLAIN_PICTURE_H
#define PLUMB_EXPLAIN_PICTURE_H

#include "plumb/Explain/Finding.h"

namespace plumb {

/// In Graphviz's language.
std::string drawDot(llvm::ArrayRef<Finding> findings);
/// Needs no Graphviz.
std::string drawSVG(llvm::ArrayRef<Finding> findings);

} // namespace plumb

#endif // PLUMB_EXPLAIN_PICTURE_H
