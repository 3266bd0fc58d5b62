// The `run` and `bench` commands, which `plumb` and `plumb-run` share.

#ifndef PLUMB_RUNTIME_TOOLS_COMMANDS_H
#define PLUMB_RUNTIME_TOOLS_COMMANDS_H

#include "plumb/Runtime/Model.h"
#include "plumb/Runtime/Tools/Compare.h"

#include <functional>
#include <iosfwd>

namespace plumb::runtime {

struct RunOptions {
  /// --inputs: an .npz file.
  std::string inputsFile;
  /// --input: each is NAME=FILE.npy, and overrides `inputsFile`.
  std::vector<std::string> inputs;
  /// -o and --expect: an .npz file, or an .npy file for a sole result.
  std::string output;
  std::string expect;
  double tolerance = defaultTolerance;
  /// For whoever loads the model.
  unsigned threads = 0;
  bool profile = false;
  /// --trace: where the profile goes as a Chrome trace.
  std::string trace;

  bool isProfiled() const { return profile || !trace.empty(); }
};

/// Reads the files that `options` names as inputs. It needs no model, so a
/// caller can learn the shapes before compiling.
std::vector<NamedTensor> loadInputs(const RunOptions &options);

/// Runs once, then saves or summarises the results, then checks them.
void runCommand(const Model &model, std::span<const NamedTensor> inputs,
                const RunOptions &options, std::ostream &out);

/// Times the model, on sample inputs if `inputs` is empty.
void benchCommand(const Model &model, std::span<const NamedTensor> inputs,
                  const RunOptions &options, std::ostream &out);

/// Returns the exit status for `command`, after printing any exception that it
/// throws to standard error.
int exitStatusOf(const std::function<void()> &command);

} // namespace plumb::runtime

#endif // PLUMB_RUNTIME_TOOLS_COMMANDS_H
