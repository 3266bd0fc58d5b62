// `plumb._runtime`: loads and runs artifacts. It has no LLVM in it, so a
// process that compiles nothing stays small.

#include "Arrays.h"
#include "Bridge.h"
#include "plumb/Runtime/Model.h"
#include "plumb/Runtime/ThreadPool.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include <ranges>

namespace nb = nanobind;
using namespace plumb;
using namespace plumb::python;
using runtime::Error;
using runtime::Model;
using Path = std::filesystem::path;

static void translateError(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    raise(error, nb::tuple());
  }
}

static nb::object run(const Model &model, nb::handle inputs) {
  if (!PyDict_CheckExact(inputs.ptr()) && !nb::hasattr(inputs, "keys"))
    throw Error::usage("the inputs must be a mapping from names to arrays");
  // A copy, which no other thread can change.
  nb::dict given;
  if (PyDict_Merge(given.ptr(), inputs.ptr(), /*override=*/1))
    throw nb::python_error();
  const runtime::Signature &signature = model.signature();
  if (hasContainers(signature.inputs))
    given =
        nb::cast<nb::dict>(callForContainers("pack", signature.inputs, given));
  std::vector<std::pair<std::string, BorrowedArray>> arrays;
  arrays.reserve(given.size());
  for (auto [key, value] : given) {
    std::string name = encode(key);
    BorrowedArray array(value, name);
    arrays.emplace_back(std::move(name), std::move(array));
  }
  std::vector<runtime::NamedView> views;
  views.reserve(arrays.size());
  for (const auto &[name, array] : arrays)
    views.push_back({name, array.view()});

  std::vector<runtime::Tensor> tensors;
  {
    nb::gil_scoped_release unlocked;
    tensors = model.run(model.arrange(views));
  }
  nb::dict results;
  for (auto [spec, tensor] : std::views::zip(signature.results, tensors))
    results[decode(spec.name)] = toArray(std::move(tensor));
  if (hasContainers(signature.results))
    return callForContainers("unpack", signature.results, results);
  return results;
}

static unsigned getThreadCount(std::optional<int64_t> threads) {
  int64_t count = threads.value_or(0);
  if (count < 0 || count > runtime::ThreadPool::maxThreads)
    throw Error::usage("threads must be from 0 to ",
                       runtime::ThreadPool::maxThreads, ", but is ", count);
  return count;
}

static void defineModel(nb::module_ &module) {
  nb::call_guard<nb::gil_scoped_release> unlocked;
  nb::class_<Model>(module, "Model",
                    "A compiled model. Any number of threads may share one.")
      .def("run", run, nb::arg("inputs"),
           "Maps input names to arrays, and gives new arrays by output name.")
      .def(
          "save", [](const Model &self, const Path &path) { self.save(path); },
          nb::arg("path"), unlocked, "Writes the artifact that `load` reads.")
      .def_prop_ro(
          "inputs",
          [](const Model &self) { return describe(self.signature().inputs); })
      .def_prop_ro(
          "outputs",
          [](const Model &self) { return describe(self.signature().results); })
      .def_prop_ro("threads", &Model::threads);
  module.def(
      "load",
      [](const Path &path, std::optional<int64_t> threads) {
        return Model::load(path, getThreadCount(threads));
      },
      nb::arg("path"), nb::arg("threads") = nb::none(), unlocked,
      "Loads an artifact. `threads` share each run; the default is every CPU.");
  nb::class_<runtime::Artifact>(module, "Artifact")
      .def(
          "load",
          [](const runtime::Artifact &self, std::optional<int64_t> threads) {
            return Model(self, getThreadCount(threads));
          },
          nb::arg("threads").none(), unlocked);
}

NB_MODULE(_runtime, module) {
  importNumPy();
  // A daemon thread may still hold a model when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translateError);
  module.attr("__version__") = PLUMB_VERSION;
  defineModel(module);
}
