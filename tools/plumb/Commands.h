// What the subcommands of `plumb` do, once the command line has been read.

#ifndef PLUMB_TOOLS_PLUMB_COMMANDS_H
#define PLUMB_TOOLS_PLUMB_COMMANDS_H

#include "plumb/Driver/Compiler.h"
#include "plumb/Runtime/Tools/Commands.h"

namespace plumb::command {

struct Arguments {
  std::string model;
  std::vector<std::string> inputShapes, bindings, outputs;
  bool inference = false;
  std::string signature;
  TargetOptions target;
  /// One of the flags above that was given, if any was.
  std::string compilerFlag;

  bool asJSON = false;
  /// Where to draw the findings.
  std::string graph;
  /// Which tensors to list.
  std::string tensors;

  EmitKind emit = EmitKind::Artifact;
  std::string output;
  runtime::RunOptions run;
};

/// Ends a command that has printed its own errors.
struct Reported {
  int status;
};

CompileOptions getCompileOptions(const Arguments &arguments);
/// For an artifact.
void requireNoCompilerFlag(const Arguments &arguments);
/// To standard error.
void printFinding(const Finding &finding);

void check(const Arguments &arguments);
void inspect(const Arguments &arguments);
void compile(const Arguments &arguments);
void run(const Arguments &arguments);
void bench(const Arguments &arguments);

/// Makes a crash, or a fatal error in LLVM, end in a short report and the exit
/// status for a fault in Plumb. A script that repeats `command` is left too.
void installCrashReport(llvm::ArrayRef<const char *> command);
/// Leaves that script after a fault that was no crash.
void leaveReproducer();

} // namespace plumb::command

#endif // PLUMB_TOOLS_PLUMB_COMMANDS_H
