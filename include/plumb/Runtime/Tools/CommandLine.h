// The command-line options of `run` and `bench`.

#ifndef PLUMB_RUNTIME_TOOLS_COMMANDLINE_H
#define PLUMB_RUNTIME_TOOLS_COMMANDLINE_H

#include "plumb/Runtime/Tools/Commands.h"

// CLI11's header is slow to compile.
namespace CLI {
class App;
} // namespace CLI

namespace plumb::runtime {

/// Adds --inputs, --input, --threads, --profile and --trace.
void addBenchOptions(CLI::App &app, RunOptions &options);

/// Adds those, and -o, --expect and --tolerance.
void addRunOptions(CLI::App &app, RunOptions &options);

/// Returns an exit status if the program should stop: 0 after --help or
/// --version, and 2 after reporting a mistake.
std::optional<int> parseCommandLine(CLI::App &app, int argc,
                                    const char *const *argv);

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_TOOLS_COMMANDLINE_H
