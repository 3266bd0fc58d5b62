// Reads the text of the import flags.

#include "plumb/Import/Options.h"

#include "plumb/Support/Source.h"

#include "mlir/IR/BuiltinTypes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace plumb {
namespace {
struct ElementName {
  StringLiteral numpy, brief;
  Type (*get)(MLIRContext *);
};
} // namespace

template <typename Float>
static Type getFloat(MLIRContext *context) {
  return Float::get(context);
}

template <unsigned Width, auto Signedness = IntegerType::Signless>
static Type getInteger(MLIRContext *context) {
  return IntegerType::get(context, Width, Signedness);
}

static const ElementName *findElement(StringRef name) {
  static constexpr ElementName kNames[] = {
      {"float16", "f16", getFloat<Float16Type>},
      {"bfloat16", "bf16", getFloat<BFloat16Type>},
      {"float32", "f32", getFloat<Float32Type>},
      {"float64", "f64", getFloat<Float64Type>},
      {"bool", "i1", getInteger<1>},
      {"int8", "i8", getInteger<8>},
      {"int16", "i16", getInteger<16>},
      {"int32", "i32", getInteger<32>},
      {"int64", "i64", getInteger<64>},
      {"uint8", "u8", getInteger<8, IntegerType::Unsigned>},
      {"uint16", "u16", getInteger<16, IntegerType::Unsigned>},
      {"uint32", "u32", getInteger<32, IntegerType::Unsigned>},
      {"uint64", "u64", getInteger<64, IntegerType::Unsigned>},
      {"float8_e4m3fn", "f8e4m3fn", getFloat<Float8E4M3FNType>},
      {"float8_e4m3fnuz", "f8e4m3fnuz", getFloat<Float8E4M3FNUZType>},
      {"float8_e5m2", "f8e5m2", getFloat<Float8E5M2Type>},
      {"float8_e5m2fnuz", "f8e5m2fnuz", getFloat<Float8E5M2FNUZType>},
      {"float8_e8m0fnu", "f8e8m0fnu", getFloat<Float8E8M0FNUType>},
      {"float4_e2m1fn", "f4e2m1fn", getFloat<Float4E2M1FNType>},
      {"int4", "i4", getInteger<4>},
      {"uint4", "u4", getInteger<4, IntegerType::Unsigned>},
      {"int2", "i2", getInteger<2>},
      {"uint2", "u2", getInteger<2, IntegerType::Unsigned>}};
  std::string brief =
      name.starts_with("ui") ? "u" + name.drop_front(2).str() : name.str();
  for (const ElementName &element : kNames)
    if (element.numpy == name || element.brief == brief)
      return &element;
  return nullptr;
}

Type parseElementType(MLIRContext *context, StringRef name) {
  const ElementName *element = findElement(name);
  return element ? element->get(context) : Type();
}

static llvm::Expected<InputExtent> parseExtent(StringRef text) {
  if (text == "?" || text == "-1")
    return InputExtent();
  if (int64_t value = 0; !text.getAsInteger(10, value) && value >= 0)
    return InputExtent(value);
  if (!text.empty() && !llvm::isDigit(text.front()) &&
      llvm::all_of(text, [](char c) { return llvm::isAlnum(c) || c == '_'; }))
    return InputExtent(Extent::symbol(text));
  return llvm::createStringError("an extent is a number, a name or '?', but "
                                 "one is " +
                                 quote(text));
}

llvm::Expected<InputShape> parseInputShape(StringRef text) {
  auto [list, type] = text.split(':');
  if (text.contains(':') && !findElement(type))
    return llvm::createStringError(quote(type) +
                                   " is no element type, such as f32 or i64");
  InputShape shape{{}, type.str()};
  list = list.trim();
  bool bracketed = list.starts_with("[") && list.ends_with("]");
  if (bracketed)
    list = list.drop_front().drop_back().trim();
  if (list.empty())
    return shape;
  for (StringRef part :
       llvm::split(list, bracketed || list.contains(',') ? "," : "x")) {
    llvm::Expected<InputExtent> extent = parseExtent(part.trim());
    if (!extent)
      return extent.takeError();
    shape.extents.push_back(*extent);
  }
  return shape;
}

/// Adds `NAME=TEXT` to `entries`. `form` shows the right way in an error.
template <typename Entry, typename Parse>
static llvm::Error addEntry(std::map<std::string, Entry> &entries,
                            StringRef spec, StringRef form, Parse parse) {
  auto [name, text] = spec.rsplit('=');
  if (!spec.contains('=') || name.empty())
    return llvm::createStringError("expected " + form + ", but found " +
                                   quote(spec));
  llvm::Expected<Entry> entry = parse(text);
  if (!entry)
    return llvm::createStringError("in " + quote(spec) + ": " +
                                   llvm::toString(entry.takeError()));
  if (!entries.emplace(name.str(), std::move(*entry)).second)
    return llvm::createStringError(quote(name) + " is given twice");
  return llvm::Error::success();
}

const std::vector<int64_t> *
ImportOptions::findDataShape(const std::string &name) const {
  for (const std::string &key : {name, name + ":0"})
    if (auto found = dataShapes.find(key); found != dataShapes.end())
      return &found->second;
  return nullptr;
}

llvm::Error ImportOptions::addInputShape(StringRef spec) {
  return addEntry(inputShapes, spec, "NAME=SHAPE, such as data=1x3x224x224",
                  parseInputShape);
}

llvm::Error ImportOptions::addBinding(StringRef spec) {
  return addEntry(bindings, spec, "NAME=VALUE, such as is_training=false",
                  [](StringRef text) { return Binding(text.str()); });
}

} // namespace plumb
