// Uses NumPy's C API, since neither DLPack nor the buffer protocol carries
// scalars, swapped bytes and bfloat16 alike.

#include "Arrays.h"

#include "plumb/Runtime/Error.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <variant>

namespace nb = nanobind;
using namespace plumb;
using runtime::ElementType;

/// Indexed by ElementType. NumPy has no number for the types of ml_dtypes.
static constexpr std::variant<int, std::string_view>
    kDTypes[runtime::numElementTypes] = {NPY_BOOL,
                                         NPY_INT8,
                                         NPY_INT16,
                                         NPY_INT32,
                                         NPY_INT64,
                                         NPY_UINT8,
                                         NPY_UINT16,
                                         NPY_UINT32,
                                         NPY_UINT64,
                                         NPY_FLOAT16,
                                         "bfloat16",
                                         NPY_FLOAT32,
                                         NPY_FLOAT64,
                                         "float8_e4m3fn",
                                         "float8_e4m3fnuz",
                                         "float8_e5m2",
                                         "float8_e5m2fnuz",
                                         "float8_e8m0fnu",
                                         "float4_e2m1fn",
                                         "int4",
                                         "uint4",
                                         "int2",
                                         "uint2"};

static std::optional<ElementType>
findType(std::variant<int, std::string_view> dtype) {
  const auto *found = std::ranges::find(kDTypes, dtype);
  if (found == std::end(kDTypes))
    return std::nullopt;
  return static_cast<ElementType>(found - kDTypes);
}

template <typename Object>
static nb::object take(Object *newReference) {
  if (!newReference)
    throw nb::python_error();
  return nb::steal(reinterpret_cast<PyObject *>(newReference));
}

void python::importNumPy() {
  if (PyArray_ImportNumPyAPI() < 0)
    throw nb::python_error();
}

nb::object python::getDType(ElementType type) {
  const auto &dtype = kDTypes[static_cast<int>(type)];
  if (const int *number = std::get_if<int>(&dtype))
    return take(PyArray_DescrFromType(*number));
  return nb::module_::import_("numpy").attr("dtype")(
      nb::module_::import_("ml_dtypes")
          .attr(std::string(std::get<std::string_view>(dtype)).c_str()));
}

static ElementType getElementType(PyArrayObject *array, std::string_view name) {
  int number = PyArray_TYPE(array);
  // `long long` is 64 bits under another number.
  if (number == NPY_LONGLONG || number == NPY_ULONGLONG)
    number = number == NPY_LONGLONG ? NPY_INT64 : NPY_UINT64;
  if (std::optional<ElementType> type = findType(number))
    return *type;
  nb::str dtype(nb::handle(reinterpret_cast<PyObject *>(PyArray_DESCR(array))));
  if (std::optional<ElementType> type = findType(dtype.c_str()))
    return *type;
  throw runtime::Error::input("input '", name, "' has the dtype ",
                              dtype.c_str(), ", which no model takes");
}

/// NumPy's own test of whether a copy is needed takes longer than a small
/// model.
static nb::object makeDense(nb::handle value) {
  if (PyArray_CheckExact(value.ptr()) &&
      PyArray_ISCARRAY_RO(reinterpret_cast<PyArrayObject *>(value.ptr())))
    return nb::borrow(value);
  return take(PyArray_CheckFromAny(value.ptr(), nullptr, 0, 0,
                                   NPY_ARRAY_IN_ARRAY | NPY_ARRAY_NOTSWAPPED,
                                   nullptr));
}

python::BorrowedArray::BorrowedArray(nb::handle value, std::string_view name)
    : array(makeDense(value)) {
  auto *object = reinterpret_cast<PyArrayObject *>(array.ptr());
  type = getElementType(object, name);
  shape.assign(PyArray_DIMS(object),
               PyArray_DIMS(object) + PyArray_NDIM(object));
  data = PyArray_DATA(object);
}

nb::object python::toArray(runtime::Tensor tensor) {
  auto *dtype =
      reinterpret_cast<PyArray_Descr *>(getDType(tensor.type).release().ptr());
  nb::object array = take(PyArray_NewFromDescr(
      &PyArray_Type, dtype, int(tensor.shape.size()), tensor.shape.data(),
      nullptr, tensor.storage.data(), NPY_ARRAY_CARRAY, nullptr));
  nb::capsule owner(new runtime::Buffer(std::move(tensor.storage)),
                    [](void *buffer) noexcept {
                      delete static_cast<runtime::Buffer *>(buffer);
                    });
  if (PyArray_SetBaseObject(reinterpret_cast<PyArrayObject *>(array.ptr()),
                            owner.release().ptr()))
    throw nb::python_error();
  return array;
}
