// What the subcommands of `plumb` do, once the command line has been read.

#include "Commands.h"

#include "plumb/Support/Source.h"

#include <iostream>

using namespace plumb;
using command::Arguments;
using runtime::Error;
using Inputs = std::vector<runtime::NamedTensor>;

void command::printFinding(const Finding &finding) {
  std::cerr << (finding.isWarning() ? "warning: " : "error: ") << finding.str()
            << "\n";
}

CompileOptions command::getCompileOptions(const Arguments &arguments) {
  CompileOptions options;
  for (const std::string &spec : arguments.inputShapes)
    options.addInputShape(spec);
  for (const std::string &spec : arguments.bindings)
    options.addBinding(spec);
  options.import.outputs = arguments.outputs;
  options.import.inference = arguments.inference;
  options.import.signature = arguments.signature;
  options.target = arguments.target;
  options.warn = printFinding;
  return options;
}

void command::requireNoCompilerFlag(const Arguments &arguments) {
  if (!arguments.compilerFlag.empty())
    throw Error::usage(arguments.compilerFlag, " does not apply to ",
                       quote(arguments.model), ", which is already compiled");
}

void command::compile(const Arguments &arguments) {
  if (arguments.output.empty() && arguments.emit == EmitKind::Artifact)
    throw Error::usage("say where the artifact goes, with -o FILE");
  compileToFile(arguments.model, getCompileOptions(arguments), arguments.emit,
                arguments.output.empty() ? "-" : arguments.output);
}

static runtime::Artifact getArtifact(const Arguments &arguments,
                                     const Inputs &inputs,
                                     bool needsFixedShapes) {
  if (runtime::isArtifact(arguments.model)) {
    requireNoCompilerFlag(arguments);
    return runtime::Artifact::read(arguments.model);
  }
  CompileOptions options = getCompileOptions(arguments);
  for (const auto &[name, tensor] : inputs)
    options.import.dataShapes[name] = tensor.shape;
  options.needsFixedShapes = needsFixedShapes;
  return compile(arguments.model, options);
}

void command::run(const Arguments &arguments) {
  requireOtherFile(arguments.model, arguments.run.output);
  Inputs inputs = loadInputs(arguments.run);
  runtime::Model model(getArtifact(arguments, inputs, false),
                       arguments.run.threads);
  runCommand(model, inputs, arguments.run, std::cout);
}

void command::bench(const Arguments &arguments) {
  Inputs inputs = loadInputs(arguments.run);
  runtime::Model model(getArtifact(arguments, inputs, inputs.empty()),
                       arguments.run.threads);
  benchCommand(model, inputs, arguments.run, std::cout);
}
