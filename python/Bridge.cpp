// Text, exceptions and signatures between C++ and Python.

#include "Bridge.h"

#include "Arrays.h"

namespace nb = nanobind;
using namespace plumb;
using runtime::Error;
using runtime::ErrorKind;

nb::str python::decode(std::string_view text, const char *errors) {
  PyObject *object =
      PyUnicode_DecodeUTF8(text.data(), std::ssize(text), errors);
  if (!object)
    throw nb::python_error();
  return nb::steal<nb::str>(object);
}

std::string python::encode(nb::handle name) {
  if (!nb::isinstance<nb::str>(name))
    throw Error::usage("a name must be a str, but one is ",
                       nb::repr(name).c_str());
  auto bytes = nb::steal<nb::bytes>(
      PyUnicode_AsEncodedString(name.ptr(), "utf-8", "surrogateescape"));
  if (!bytes.is_valid())
    throw nb::python_error();
  return {bytes.c_str(), bytes.size()};
}

nb::object python::makeException(const char *type, std::string_view message,
                                 nb::handle findings) {
  return nb::module_::import_("plumb._findings")
      .attr(type)(decode(message, "backslashreplace"), findings);
}

void python::raise(const Error &error, nb::handle findings) {
  const char *type = error.kind() == ErrorKind::Input   ? "ModelError"
                     : error.kind() == ErrorKind::Usage ? "UsageError"
                                                        : "InternalError";
  nb::object exception = makeException(type, error.what(), findings);
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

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
        shape.append(python::decode(*symbol));
    }
    described.append(makeSpec(python::decode(spec.name),
                              python::getDType(spec.type), nb::tuple(shape)));
  }
  return described;
}

nb::object python::callForContainers(const char *name,
                                     std::span<const runtime::TensorSpec> specs,
                                     nb::handle subject) {
  nb::list kinds;
  for (const runtime::TensorSpec &spec : specs)
    kinds.append(decode(spec.container));
  return nb::module_::import_("plumb._containers")
      .attr(name)(describeTensors(specs), kinds, subject);
}

nb::list python::describe(std::span<const runtime::TensorSpec> specs) {
  nb::list tensors = describeTensors(specs);
  return hasContainers(specs)
             ? nb::list(callForContainers("describe", specs, tensors))
             : tensors;
}
