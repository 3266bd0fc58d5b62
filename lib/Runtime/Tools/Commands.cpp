// What `run` and `bench` read, do and print.

#include "plumb/Runtime/Tools/Commands.h"
#include "ProfileReport.h"
#include "plumb/Runtime/Bench.h"
#include "plumb/Runtime/File.h"
#include "plumb/Runtime/Printable.h"
#include "plumb/Runtime/Tools/TensorFile.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <map>
#include <set>

using namespace plumb::runtime;
using Milliseconds = std::chrono::duration<double, std::milli>;

static bool isNpy(std::string_view path) { return path.ends_with(".npy"); }

std::vector<NamedTensor> plumb::runtime::loadInputs(const RunOptions &options) {
  if (isNpy(options.inputsFile))
    throw Error::usage("--inputs takes an .npz file; for one array, use "
                       "--input=NAME=",
                       options.inputsFile);
  std::vector<NamedTensor> inputs;
  if (!options.inputsFile.empty())
    inputs = readNpz(options.inputsFile);

  std::set<std::string> named;
  for (const std::string &argument : options.inputs) {
    size_t equals = argument.find('=');
    if (equals == std::string::npos)
      throw Error::usage("--input takes NAME=FILE.npy, not '", argument, "'");
    std::string name = argument.substr(0, equals);
    if (!named.insert(name).second)
      throw Error::usage("--input gives '", printable(name), "' twice");
    std::erase_if(inputs, [&](auto &input) { return input.name == name; });
    inputs.push_back({name, readNpy(argument.substr(equals + 1))});
  }
  return inputs;
}

static void requireRoomForResults(const Signature &signature,
                                  const std::string &path) {
  if (isNpy(path) && signature.results.size() != 1)
    throw Error::usage("'", path, "' can hold only one result; use an .npz ",
                       "file for ", listNames(signature.results));
}

static std::vector<NamedTensor> loadExpected(const Signature &signature,
                                             const std::string &path) {
  requireRoomForResults(signature, path);
  std::vector<NamedTensor> expected;
  if (isNpy(path))
    expected.push_back({signature.results.front().name, readNpy(path)});
  else
    expected = readNpz(path);
  if (expected.empty())
    throw Error::input("'", path, "' holds no results to compare with");
  return expected;
}

/// A .npy file does not say which narrow type it holds, so the model does.
static TensorView withNarrowType(TensorView tensor, ElementType wanted) {
  if (isNarrow(tensor.type) && isNarrow(wanted))
    tensor.type = wanted;
  return tensor;
}

static void checkResults(const Signature &signature,
                         std::span<const NamedView> results,
                         std::span<const NamedTensor> expected,
                         const RunOptions &options, std::ostream &out) {
  std::map<std::string_view, TensorView> byName;
  for (const auto &[name, tensor] : results)
    byName.emplace(name, tensor);
  std::string problems;
  for (const auto &[name, wanted] : expected) {
    auto result = byName.find(name);
    if (result == byName.end())
      throw Error::input(
          "'", options.expect, "' holds '", printable(name),
          "', but the model's results are: ", listNames(signature.results));
    if (auto difference = findDifference(
            result->second, withNarrowType(wanted.view(), result->second.type),
            options.tolerance))
      problems += concat("\n  '", printable(name), "': ", *difference);
  }
  if (!problems.empty())
    throw Error::input("the results do not match '", options.expect,
                       "' (tolerance ", options.tolerance, ")", problems);
  out << "results match '" << options.expect << "' (" << expected.size()
      << " of " << byName.size() << " compared, tolerance " << options.tolerance
      << ")\n";
}

static void printStatistics(const TensorView &tensor, std::ostream &out) {
  double lowest = INFINITY, highest = -INFINITY, sum = 0;
  size_t count = tensor.numElements(), nans = 0, highestAt = 0;
  for (size_t i = 0; i < count; ++i) {
    double value = tensor.valueAt(i);
    if (std::isnan(value)) {
      ++nans;
      continue;
    }
    if (value > highest) {
      highest = value;
      highestAt = i;
    }
    lowest = std::min(lowest, value);
    sum += value;
  }
  out << "  ";
  if (nans < count)
    out << "min " << lowest << ", mean " << sum / double(count - nans)
        << ", max " << highest << " at element " << highestAt
        << (nans ? ", " : "");
  if (nans)
    out << nans << " NaN";
  out << "\n";
}

static void printSummary(const NamedView &result, std::ostream &out) {
  constexpr size_t maxShown = 10;
  const TensorView &tensor = result.tensor;
  size_t count = tensor.numElements();
  out << printable(result.name) << ": " << toString(tensor.type, tensor.shape)
      << " = [";
  for (size_t i = 0; i < std::min(count, maxShown); ++i) {
    out << (i ? ", " : "");
    if (isFloat(tensor.type))
      out << tensor.valueAt(i);
    else
      out << tensor.textAt(i);
  }
  out << (count > maxShown ? ", ...]\n" : "]\n");
  if (count > 1)
    printStatistics(tensor, out);
}

static void reportProfile(const Model &model, const Profile &profile,
                          const RunOptions &options, std::ostream &out) {
  if (options.profile)
    printProfile(model, profile, out);
  if (!options.trace.empty())
    writeTrace(model, profile, options.trace);
}

/// An .npz file may hold more than the model needs. A name that was typed after
/// --input stays, so that a mistake in it is reported.
static std::vector<TensorView> arrange(const Model &model,
                                       std::span<const NamedTensor> inputs,
                                       const RunOptions &options) {
  std::set<std::string_view> wanted;
  for (const TensorSpec &spec : model.signature().inputs)
    wanted.insert(spec.name);
  for (std::string_view argument : options.inputs)
    wanted.insert(argument.substr(0, argument.find('=')));
  std::vector<NamedView> all = viewsOf(inputs), kept = all;
  std::erase_if(kept, [&](const NamedView &input) {
    return !wanted.contains(input.name) &&
           !wanted.contains(dropFirstPort(input.name));
  });
  // If nothing fits, the wrong names are the better message.
  std::vector<TensorView> arranged =
      model.arrange(kept.empty() && !wanted.empty() ? all : kept);
  for (size_t i = 0; i < arranged.size(); ++i)
    arranged[i] = withNarrowType(arranged[i], model.signature().inputs[i].type);
  return arranged;
}

void plumb::runtime::runCommand(const Model &model,
                                std::span<const NamedTensor> inputs,
                                const RunOptions &options, std::ostream &out) {
  const Signature &signature = model.signature();
  requireRoomForResults(signature, options.output);
  // Read first, because -o may name the same file.
  std::vector<NamedTensor> expected;
  if (!options.expect.empty())
    expected = loadExpected(signature, options.expect);

  Profile profile;
  std::vector<Tensor> tensors =
      model.run(arrange(model, inputs, options),
                options.isProfiled() ? &profile : nullptr);
  std::vector<NamedView> results;
  for (size_t i = 0; i < tensors.size(); ++i)
    results.push_back({signature.results[i].name, tensors[i].view()});

  if (options.output.empty()) {
    for (const NamedView &result : results)
      printSummary(result, out);
  } else if (isNpy(options.output)) {
    writeNpy(options.output, results.front().tensor);
  } else {
    writeNpz(options.output, results);
  }

  std::ostream &report = isStandardOutput(options.output) ? std::cerr : out;
  reportProfile(model, profile, options, report);
  if (!expected.empty())
    checkResults(signature, results, expected, options, report);
}

void plumb::runtime::benchCommand(const Model &model,
                                  std::span<const NamedTensor> inputs,
                                  const RunOptions &options,
                                  std::ostream &out) {
  std::vector<NamedTensor> samples;
  if (inputs.empty()) {
    samples = makeSampleInputs(model.signature());
    inputs = samples;
  }
  for (const auto &[name, tensor] : samples)
    out << "sample input " << printable(name) << ": "
        << toString(tensor.type, tensor.shape) << "\n";

  Profile profile;
  BenchResult result = bench(model, arrange(model, inputs, options), {},
                             options.isProfiled() ? &profile : nullptr);
  reportProfile(model, profile, options, out);
  out << concat(std::fixed, std::setprecision(4), "median ",
                Milliseconds(result.median).count(), " ms (fastest ",
                Milliseconds(result.fastest).count(), ", slowest ",
                Milliseconds(result.slowest).count(), "; ", result.runs,
                " runs on ", model.threads(),
                model.threads() == 1 ? " thread)\n" : " threads)\n");
}

int plumb::runtime::exitStatusOf(const std::function<void()> &command) {
  try {
    command();
    if (!std::cout.flush())
      throw Error::input("cannot write to standard output");
    return 0;
  } catch (const std::exception &exception) {
    Error error = Error::from(exception);
    std::cerr << "error: " << error.what() << "\n";
    return error.exitStatus();
  }
}
