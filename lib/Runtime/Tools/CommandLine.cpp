// Declares the options of `run` and `bench` to CLI11.

#include "plumb/Runtime/Tools/CommandLine.h"
#include "plumb/Runtime/ThreadPool.h"

#include <CLI/CLI.hpp>
#include <cmath>

using namespace plumb::runtime;

void plumb::runtime::addBenchOptions(CLI::App &app, RunOptions &options) {
  app.add_option("--inputs", options.inputsFile, "The inputs, by name")
      ->type_name("FILE.npz");
  app.add_option("--input", options.inputs, "One input; may be repeated")
      ->type_name("NAME=FILE.npy")
      ->allow_extra_args(false);
  app.add_option("--threads", options.threads,
                 "Threads that share a run (default, or 0: every CPU)")
      ->type_name("N")
      ->check(CLI::Range(0u, ThreadPool::maxThreads).description(""));
  app.add_flag("--profile", options.profile, "Print the time of each kernel");
  app.add_option("--trace", options.trace,
                 "Save each kernel's launches as a Chrome trace")
      ->type_name("FILE.json");
}

void plumb::runtime::addRunOptions(CLI::App &app, RunOptions &options) {
  addBenchOptions(app, options);
  app.add_option("-o,--output", options.output,
                 "Save the results instead of summarising them")
      ->type_name("FILE.npz");
  CLI::Option *expect = app.add_option("--expect", options.expect,
                                       "Fail unless the results match these")
                            ->type_name("FILE.npz");
  auto setTolerance = [&options](const double &tolerance) {
    if (!std::isfinite(tolerance) || tolerance < 0)
      throw CLI::ValidationError("--tolerance", "must be a number, 0 or more");
    options.tolerance = tolerance;
  };
  app.add_option_function<double>(
         "--tolerance", setTolerance,
         concat("Relative error allowed in floats (default: ", defaultTolerance,
                ")"))
      ->type_name("X")
      ->needs(expect);
}

std::optional<int> plumb::runtime::parseCommandLine(CLI::App &app, int argc,
                                                    const char *const *argv) {
  app.failure_message([](const CLI::App *, const CLI::Error &error) {
    return concat("error: ", error.what(), "\nRun with --help for usage.\n");
  });
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError &error) {
    return app.exit(error) ? static_cast<int>(ErrorKind::Usage) : 0;
  }
}
