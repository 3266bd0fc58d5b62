// Spells import options as the command takes them.

#ifndef PLUMB_EXPLAIN_FLAGS_H
#define PLUMB_EXPLAIN_FLAGS_H

#include "plumb/Import/Options.h"

namespace plumb {

/// A bound tensor is given by its type and shape only.
std::vector<std::string> spellFlags(const ImportOptions &options);

} // namespace plumb

#endif // PLUMB_EXPLAIN_FLAGS_H
