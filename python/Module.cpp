// `plumb._native`: the compiler and the runtime, for plumb/__init__.py.

#include "Arrays.h"
#include "plumb/Driver/JSON.h"
#include "plumb/Runtime/ThreadPool.h"
#include "plumb/Support/Source.h"

#include "llvm/Support/InterleavedRange.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace plumb;
using runtime::Error;
using runtime::ErrorKind;
using runtime::Model;
using Path = std::filesystem::path;

//===----------------------------------------------------------------------===//
// Text and errors
//===----------------------------------------------------------------------===//

// Names in a model need not be UTF-8. Stray bytes make the round trip as they
// do in file names.

static nb::str decode(std::string_view text,
                      const char *errors = "surrogateescape") {
  PyObject *object =
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), errors);
  if (!object)
    throw nb::python_error();
  return nb::steal<nb::str>(object);
}

static std::string encode(nb::handle name) {
  if (!nb::isinstance<nb::str>(name))
    throw Error::usage("a name must be a str, but one is ",
                       nb::repr(name).c_str());
  auto bytes = nb::steal<nb::bytes>(
      PyUnicode_AsEncodedString(name.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid())
    throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

/// An instance of the class `type` of plumb/_findings.py.
static nb::object makeException(const char *type, std::string_view message,
                                llvm::ArrayRef<Finding> findings) {
  nb::module_ module = nb::module_::import_("plumb._findings");
  return module.attr(type)(decode(message, "backslashreplace"),
                           module.attr("parse")(toJSON(findings)));
}

static void translateError(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error &error) {
    const char *type = error.kind() == ErrorKind::Input   ? "ModelError"
                       : error.kind() == ErrorKind::Usage ? "UsageError"
                                                          : "InternalError";
    const auto *explained = dynamic_cast<const CompileError *>(&error);
    nb::object exception =
        makeException(type, error.what(),
                      explained ? llvm::ArrayRef(explained->findings)
                                : llvm::ArrayRef<Finding>());
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

//===----------------------------------------------------------------------===//
// Models
//===----------------------------------------------------------------------===//

static nb::list describeTensors(std::span<const runtime::TensorSpec> specs) {
  nb::object makeSpec = nb::module_::import_("plumb").attr("TensorSpec");
  nb::list described;
  for (const runtime::TensorSpec &spec : specs) {
    nb::list shape;
    for (const runtime::Dim &dim : spec.dims) {
      const auto *symbol = std::get_if<std::string>(&dim);
      if (!symbol)
        shape.append(std::get<int64_t>(dim));
      else if (symbol->empty())
        shape.append(nb::none());
      else
        shape.append(decode(*symbol));
    }
    described.append(makeSpec(decode(spec.name), python::getDType(spec.type),
                              nb::tuple(shape)));
  }
  return described;
}

/// Calls the function `name` of plumb/_containers.py on `subject`, unless
/// `specs` has only tensors.
template <typename Subject>
static Subject forContainers(const char *name,
                             std::span<const runtime::TensorSpec> specs,
                             Subject subject) {
  if (llvm::all_of(specs, [](auto &spec) { return spec.container.empty(); }))
    return subject;
  nb::list kinds;
  for (const runtime::TensorSpec &spec : specs)
    kinds.append(decode(spec.container));
  return nb::cast<Subject>(
      nb::module_::import_("plumb._containers")
          .attr(name)(describeTensors(specs), kinds, subject));
}

static nb::list describe(std::span<const runtime::TensorSpec> specs) {
  return forContainers("describe", specs, describeTensors(specs));
}

static nb::dict run(const Model &model, nb::handle inputs) {
  if (!PyDict_CheckExact(inputs.ptr()) && !nb::hasattr(inputs, "keys"))
    throw Error::usage("the inputs must be a mapping from names to arrays");
  // A copy, which no other thread can change.
  nb::dict given;
  if (PyDict_Merge(given.ptr(), inputs.ptr(), /*override=*/1))
    throw nb::python_error();
  given = forContainers("pack", model.signature().inputs, given);
  llvm::SmallVector<std::pair<std::string, python::BorrowedArray>, 4> arrays;
  for (auto [key, value] : given) {
    std::string name = encode(key);
    python::BorrowedArray array(value, name);
    arrays.emplace_back(std::move(name), std::move(array));
  }
  llvm::SmallVector<runtime::NamedView, 4> views;
  for (const auto &[name, array] : arrays)
    views.push_back({name, array.view()});

  std::vector<runtime::Tensor> tensors;
  {
    nb::gil_scoped_release unlocked;
    tensors = model.run(model.arrange(views));
  }
  nb::dict results;
  for (auto [spec, tensor] : llvm::zip(model.signature().results, tensors))
    results[decode(spec.name)] = python::toArray(std::move(tensor));
  return forContainers("unpack", model.signature().results, results);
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
}

//===----------------------------------------------------------------------===//
// The compiler
//===----------------------------------------------------------------------===//

static Precision parsePrecision(const std::string &given) {
  for (auto [name, precision] : kPrecisions)
    if (given == name)
      return precision;
  throw Error::usage(
      "precision must be one of ",
      llvm::interleaved(llvm::make_first_range(kPrecisions)).str(), ", but is ",
      quote(given));
}

static void initOptions(CompileOptions *memory, const std::string &target,
                        const std::string &cpu, const std::string &precision,
                        const nb::iterable &outputs, bool inference,
                        const std::string &signature) {
  CompileOptions options;
  options.target = {
      .name = target, .cpu = cpu, .precision = parsePrecision(precision)};
  for (nb::handle name : outputs)
    options.import.outputs.push_back(encode(name));
  options.import.inference = inference;
  options.import.signature = signature;
  options.warn = [](const Finding &warning) {
    nb::gil_scoped_acquire locked;
    // Level 2 is whoever called into plumb/__init__.py.
    nb::module_::import_("warnings")
        .attr("warn")(makeException("ModelWarning", warning.str(), warning),
                      nb::arg("stacklevel") = 2);
  };
  new (memory) CompileOptions(std::move(options));
}

static nb::tuple checkModel(const CompileOptions &options, const Path &path) {
  CheckReport report;
  {
    nb::gil_scoped_release unlocked;
    report = check(path, options);
  }
  nb::list requirements;
  for (const std::string &requirement : report.requirements)
    requirements.append(decode(requirement));
  nb::object flops = nb::none();
  if (report.flops.count)
    flops = nb::int_(nb::float_(*report.flops.count));
  return nb::make_tuple(describe(report.signature.inputs),
                        describe(report.signature.results), requirements,
                        report.parameters, flops);
}

static Model compileModel(const CompileOptions &options, const Path &path,
                          std::optional<int64_t> threads) {
  unsigned count = getThreadCount(threads);
  nb::gil_scoped_release unlocked;
  return Model(compile(path, options), count);
}

static void defineCompiler(nb::module_ &module) {
  nb::class_<CompileOptions>(module, "Compiler")
      .def("__init__", initOptions)
      .def("add_input_shape",
           [](CompileOptions &self, nb::handle name, const std::string &shape) {
             self.addInputShape(encode(name) + "=" + shape);
           })
      .def("bind_text",
           [](CompileOptions &self, nb::handle name, const std::string &text) {
             self.import.bindings[encode(name)] = text;
           })
      .def("bind_array",
           [](CompileOptions &self, nb::handle key, nb::handle value) {
             std::string name = encode(key);
             self.bind(name, python::BorrowedArray(value, name).view());
           })
      .def("check", checkModel)
      .def("compile", compileModel, nb::arg("path"), nb::arg("threads").none());
}

NB_MODULE(_native, module) {
  python::importNumPy();
  // A daemon thread may still hold a model when the interpreter ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translateError);
  module.attr("__version__") = PLUMB_VERSION;
  defineModel(module);
  defineCompiler(module);
}
