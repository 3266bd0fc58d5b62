// Shows where the time of one run went.

#ifndef PLUMB_LIB_RUNTIME_TOOLS_PROFILEREPORT_H
#define PLUMB_LIB_RUNTIME_TOOLS_PROFILEREPORT_H

#include "plumb/Runtime/Model.h"

#include <iosfwd>

namespace plumb::runtime {

/// A table with a row for each launch and each family of kernels.
void printProfile(const Model &model, const Profile &profile,
                  std::ostream &out);

/// In Chrome's trace event format, which Perfetto reads too.
void writeTrace(const Model &model, const Profile &profile,
                const std::string &path);

} // namespace plumb::runtime

#endif // PLUMB_LIB_RUNTIME_TOOLS_PROFILEREPORT_H
