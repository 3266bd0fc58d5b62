// `plumb._compiler`, which plumb/__init__.py imports when it is first needed.

#include "Arrays.h"
#include "Bridge.h"
#include "plumb/Driver/JSON.h"
#include "plumb/Support/Source.h"

#include "llvm/Support/InterleavedRange.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

namespace nb = nanobind;
using namespace plumb;
using namespace plumb::python;
using runtime::Error;
using Path = std::filesystem::path;

static nb::object toObjects(llvm::ArrayRef<Finding> findings) {
  return nb::module_::import_("plumb._findings")
      .attr("parse")(toJSON(findings));
}

/// Other errors are left to the runtime's module.
static void translateError(const std::exception_ptr &thrown, void *) {
  try {
    std::rethrow_exception(thrown);
  } catch (const CompileError &error) {
    raise(error, toObjects(error.findings));
  }
}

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
        .attr("warn")(
            makeException("ModelWarning", warning.str(), toObjects(warning)),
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
             self.bind(name, BorrowedArray(value, name).view());
           })
      .def("check", checkModel)
      .def(
          "compile",
          [](const CompileOptions &self, const Path &path) {
            return compile(path, self);
          },
          nb::call_guard<nb::gil_scoped_release>());
}

NB_MODULE(_compiler, module) {
  importNumPy();
  nb::register_exception_translator(translateError);
  defineCompiler(module);
}
