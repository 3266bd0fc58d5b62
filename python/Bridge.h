// What both extension modules turn into Python's objects, and back.

#ifndef PLUMB_PYTHON_BRIDGE_H
#define PLUMB_PYTHON_BRIDGE_H

#include "plumb/Runtime/Error.h"
#include "plumb/Runtime/Metadata.h"

#include <nanobind/nanobind.h>

#include <algorithm>

namespace plumb::python {

/// Names in a model need not be UTF-8. Stray bytes make the round trip as they
/// do in file names.
nanobind::str decode(std::string_view text,
                     const char *errors = "surrogateescape");
std::string encode(nanobind::handle name);

/// An instance of the class `type` of plumb/_findings.py.
nanobind::object makeException(const char *type, std::string_view message,
                               nanobind::handle findings);
/// Sets the exception that stands for `error`.
void raise(const runtime::Error &error, nanobind::handle findings);

/// A `TensorSpec` or a `ContainerSpec` for each input or output.
nanobind::list describe(std::span<const runtime::TensorSpec> specs);

inline bool hasContainers(std::span<const runtime::TensorSpec> specs) {
  return !std::ranges::all_of(specs, &std::string::empty,
                              &runtime::TensorSpec::container);
}
/// Calls the function `name` of plumb/_containers.py on `subject`.
nanobind::object callForContainers(const char *name,
                                   std::span<const runtime::TensorSpec> specs,
                                   nanobind::handle subject);

} // namespace plumb::python

#endif // PLUMB_PYTHON_BRIDGE_H
