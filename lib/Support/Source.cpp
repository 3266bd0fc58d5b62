// What the IR remembers of the source model.

#include "plumb/Support/Source.h"

#include "plumb/Support/Text.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;

namespace plumb {

std::string quote(StringRef name) { return "'" + escape(name) + "'"; }

std::string SourceNode::str() const {
  return quote(name) + " (" + escape(kind) + ")";
}

Location getSourceLocation(MLIRContext *context, SourceNode node) {
  return NameLoc::get(StringAttr::get(context, node.name),
                      NameLoc::get(StringAttr::get(context, node.kind)));
}

SmallVector<SourceNode, 1> getSourceNodes(Location loc) {
  SmallVector<SourceNode, 1> nodes;
  loc->walk([&](Location part) {
    if (auto name = dyn_cast<NameLoc>(part))
      if (auto kind = dyn_cast<NameLoc>(name.getChildLoc()))
        nodes.push_back({name.getName(), kind.getName()});
    return WalkResult::advance();
  });
  return nodes;
}

} // namespace plumb
