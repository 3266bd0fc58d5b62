// The command line of `plumb`.

#include "Commands.h"
#include "plumb/Runtime/Devices.h"
#include "plumb/Runtime/Tools/CommandLine.h"

#include <CLI/CLI.hpp>
#include <iostream>

using namespace plumb;
using command::Arguments;

static constexpr const char *kFooter = R"(Examples:
plumb check model.onnx --input-shape=data=1x3x224x224
plumb compile model.onnx -o model.plumb
plumb run model.plumb --inputs=in.npz -o out.npz
plumb bench model.onnx --threads=2 --profile

`plumb SUBCOMMAND --help` lists the options of each.

Exit status: 0 done; 1 the model or the data is at fault; 2 usage;
70 Plumb is at fault.)";

static void addCompilerOptions(CLI::App &app, Arguments &arguments) {
  auto add = [&](const char *flag, const char *form, auto &value,
                 const char *help) {
    return app.add_option(flag, value, help)
        ->type_name(form)
        ->allow_extra_args(false);
  };
  std::vector<std::pair<std::string, Precision>> precisions(
      std::begin(kPrecisions), std::end(kPrecisions));
  CLI::Option *options[] = {
      add("--input-shape", "NAME=SHAPE", arguments.inputShapes,
          "Such as data=1x3x224x224; ? or a name leaves an extent open, and "
          "an inner tensor cuts the graph there"),
      add("--bind", "NAME=VALUE", arguments.bindings,
          "Make an input a constant: false, 3, [1,2] or FILE.npy"),
      add("--outputs", "A,B", arguments.outputs,
          "Any tensors of the graph; the rest is pruned")
          ->delimiter(','),
      app.add_flag("--inference", arguments.inference,
                   "Run batch norm and dropout as at inference"),
      add("--signature", "NAME", arguments.signature,
          "Of a SavedModel (default: serving_default)"),
      add("--target", "NAME", arguments.target.name,
          "cpu (default), vulkan or cuda"),
      add("--gpu", "NAME", arguments.target.gpu,
          "portable (default) or desktop for vulkan; sm_80 (default) or sm_90 "
          "for cuda"),
      add("--cpu", "NAME", arguments.target.cpu,
          "Such as x86-64-v3 or armv8-a (default: this machine)"),
      add("--precision", "TYPE", arguments.target.precision,
          "Round the operands of float32 products to f16 or bf16")
          ->transform(CLI::Transformer(precisions).description(""))
          ->transform(CLI::IsMember(precisions).description(""))};
  for (CLI::Option *option : options)
    option->group("COMPILER OPTIONS")
        ->each([&arguments, option](const std::string &) {
          arguments.compilerFlag = option->get_name();
        });
}

static void addEmitOptions(CLI::App &app, Arguments &arguments) {
  static const std::vector<std::pair<std::string, EmitKind>> kinds = {
      {"artifact", EmitKind::Artifact}, {"plumb", EmitKind::Plumb},
      {"linalg", EmitKind::Linalg},     {"kernels", EmitKind::Kernels},
      {"llvm", EmitKind::LLVM},         {"asm", EmitKind::Assembly},
      {"spirv", EmitKind::SPIRV},       {"ptx", EmitKind::PTX}};
  auto setKind = [&arguments](const std::string &name) {
    for (const auto &[known, kind] : kinds)
      if (known == name)
        arguments.emit = kind;
  };
  app.add_option_function<std::string>("--emit", setKind,
                                       "What to write (default: artifact)")
      ->type_name("KIND")
      ->check(CLI::IsMember(kinds));
  app.add_option("-o,--output", arguments.output,
                 "Where to write; - is standard output, the default for text")
      ->type_name("FILE");
}

static CLI::App &addFormatOption(CLI::App &app, Arguments &arguments) {
  app.add_option_function<std::string>(
         "--format",
         [&arguments](const std::string &name) {
           arguments.asJSON = name == "json";
         },
         "JSON goes to standard output, errors included (default: text)")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"text", "json"}));
  return app;
}

static void addGraphOption(CLI::App &app, Arguments &arguments) {
  app.add_option("--graph", arguments.graph,
                 "Draw the path from each cause to its failure")
      ->type_name("FILE.svg|FILE.dot")
      ->check([](const std::string &path) {
        return path.ends_with(".svg") || path.ends_with(".dot")
                   ? ""
                   : "the file's name must end in .svg or .dot";
      });
}

int main(int argc, char **argv) {
  command::installCrashReport({argv, size_t(argc)});
  CLI::App app(
      "Compiles ONNX and TensorFlow models to native code, and runs them.",
      "plumb");
  app.set_version_flag("--version", "plumb " PLUMB_VERSION);
  app.require_subcommand(0, 1);

  Arguments arguments;
  void (*chosen)(const Arguments &) = nullptr;
  auto add = [&](const char *name, decltype(chosen) body, const char *help,
                 const char *modelHelp) -> CLI::App & {
    CLI::App &subcommand = *app.add_subcommand(name, help);
    subcommand.add_option("MODEL", arguments.model, modelHelp)->required();
    subcommand.callback([&chosen, body] { chosen = body; });
    addCompilerOptions(subcommand, arguments);
    return subcommand;
  };
  const char *source = "An ONNX or TensorFlow model, or MLIR";
  const char *runnable = "A model, or an artifact";
  addGraphOption(
      addFormatOption(add("check", command::check,
                          "Check a model, and explain its faults or sum it up",
                          source),
                      arguments),
      arguments);
  addFormatOption(
      add("inspect", command::inspect,
          "List a model's tensors, or say what an artifact was made from",
          runnable),
      arguments)
      .add_option("--tensors", arguments.tensors,
                  "Only the names that hold this text, or match this glob")
      ->type_name("PATTERN");
  addEmitOptions(add("compile", command::compile,
                     "Compile a model to an artifact, or stop at a phase",
                     source),
                 arguments);
  addRunOptions(add("run", command::run, "Run a model once", runnable),
                arguments.run);
  addBenchOptions(add("bench", command::bench, "Time a model", runnable),
                  arguments.run);
  app.add_subcommand("devices", "List what this machine can run models on")
      ->callback([&chosen] {
        chosen = [](const Arguments &) {
          std::cout << runtime::describeDevices();
        };
      });
  // Set last, or every subcommand would inherit it.
  app.footer(kFooter);

  if (std::optional<int> status = runtime::parseCommandLine(app, argc, argv))
    return *status;
  int reported = 0;
  int status = runtime::exitStatusOf([&] {
    if (!chosen)
      throw runtime::Error::usage(
          "say what to do: check, inspect, compile, run or "
          "bench\nRun with --help for usage.");
    try {
      chosen(arguments);
    } catch (const command::Reported &failure) {
      reported = failure.status;
    }
  });
  status = std::max(status, reported);
  if (status == static_cast<int>(runtime::ErrorKind::Internal))
    command::leaveReproducer();
  return status;
}
