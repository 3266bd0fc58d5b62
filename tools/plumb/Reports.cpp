// `plumb check` and `plumb inspect`, as text, JSON and pictures.

#include "Commands.h"

#include "plumb/Driver/JSON.h"
#include "plumb/Explain/Picture.h"
#include "plumb/Runtime/File.h"
#include "plumb/Support/Source.h"
#include "plumb/Support/Text.h"

#include "llvm/ADT/StringExtras.h"

#include <iostream>

using namespace plumb;
using command::Arguments;
using runtime::Error;

//===----------------------------------------------------------------------===//
// Text
//===----------------------------------------------------------------------===//

static std::string show(const runtime::TensorSpec &spec) {
  return (spec.container == "list" ? "list of " : "") + toString(spec);
}

static void print(const runtime::Signature &signature) {
  for (const runtime::TensorSpec &spec : signature.inputs)
    std::cout << "input " << quote(spec.name) << ": " << show(spec) << "\n";
  for (const runtime::TensorSpec &spec : signature.results)
    std::cout << "output " << quote(spec.name) << ": " << show(spec) << "\n";
}

static void print(std::monostate) {}

static void print(const CheckReport &report) {
  constexpr size_t kListed = 20;
  print(report.signature);
  for (const std::string &requirement :
       llvm::ArrayRef(report.requirements).take_front(kListed))
    std::cout << "required by " << requirement << "\n";
  if (report.requirements.size() > kListed)
    std::cout << "and " << report.requirements.size() - kListed
              << " more requirements, which --format=json lists\n";
  std::cout << llvm::formatv("parameters: {0:N}\nFLOPs: {1}\n",
                             report.parameters, report.flops.text)
                   .str();
  if (!report.placement)
    return;
  std::cout << "kernels on the device: " << report.placement->kernels << "\n";
  for (const std::string &node : report.placement->hostNodes)
    std::cout << "on the host: " << node << "\n";
}

static void print(const std::vector<InnerTensor> &tensors) {
  for (const InnerTensor &tensor : tensors)
    std::cout << SourceNode{tensor.spec.name, tensor.kind}.str() << ": "
              << (tensor.isKnown ? show(tensor.spec) : "unknown") << "\n";
}

static void print(const runtime::Metadata &metadata) {
  const auto &[name, hash, flags] = metadata.source;
  print(metadata.signature);
  std::cout << "target: "
            << escape(metadata.target + ", " + metadata.architecture)
            << "\nfeatures: " << escape(llvm::join(metadata.features, " "))
            << "\nflags: "
            << (flags.empty()
                    ? "none"
                    : llvm::join(llvm::map_range(flags, showFlag), " "))
            << "\nsource: " << quote(name)
            << "\nBLAKE3: " << (hash.empty() ? "unknown" : escape(hash))
            << "\n";
}

//===----------------------------------------------------------------------===//
// Commands
//===----------------------------------------------------------------------===//

static void draw(const Outcome &outcome, const std::string &path) {
  llvm::ArrayRef<Finding> findings =
      outcome.errors.empty() ? outcome.warnings : outcome.errors;
  runtime::writeFile(path, path.ends_with(".dot") ? drawDot(findings)
                                                  : drawSVG(findings));
}

/// Says what `find` has found, in the forms that were asked for, even if it
/// throws.
static void
report(const Arguments &arguments,
       llvm::function_ref<void(const CompileOptions &, Outcome &)> find) {
  if (!arguments.graph.empty())
    requireOtherFile(arguments.model, arguments.graph);
  Outcome outcome;
  std::optional<CompileError> failure;
  try {
    CompileOptions options = getCompileOptions(arguments);
    options.warn = [&](const Finding &warning) {
      outcome.warnings.push_back(warning);
    };
    find(options, outcome);
  } catch (const CompileError &error) {
    failure = error;
  } catch (const std::exception &error) {
    failure.emplace(Error::from(error));
  }
  if (failure)
    outcome.errors = failure->findings;

  if (arguments.asJSON) {
    std::cout << toJSON(outcome) << "\n";
  } else {
    std::visit([](const auto &result) { print(result); }, outcome.result);
    std::cout.flush();
    llvm::for_each(outcome.warnings, command::printFinding);
    llvm::for_each(outcome.errors, command::printFinding);
  }
  if (!arguments.graph.empty())
    draw(outcome, arguments.graph);
  if (failure)
    throw command::Reported{failure->exitStatus()};
}

void command::check(const Arguments &arguments) {
  report(arguments, [&](const CompileOptions &options, Outcome &outcome) {
    outcome.result = plumb::check(arguments.model, options);
  });
}

void command::inspect(const Arguments &arguments) {
  report(arguments, [&](const CompileOptions &options, Outcome &outcome) {
    if (runtime::isArtifact(arguments.model)) {
      requireNoCompilerFlag(arguments);
      if (!arguments.tensors.empty())
        throw Error::usage("an artifact has no inner tensors; give --tensors "
                           "the model that it was compiled from");
      outcome.result = runtime::readMetadata(arguments.model);
      return;
    }
    auto [tensors, errors] =
        plumb::inspect(arguments.model, options, arguments.tensors);
    if (tensors.empty() && errors.empty())
      throw CompileError(runtime::ErrorKind::Input,
                         {{Code::UnknownName, "no tensor's name matches " +
                                                  quote(arguments.tensors)}});
    outcome.result = std::move(tensors);
    outcome.errors = std::move(errors);
  });
}
