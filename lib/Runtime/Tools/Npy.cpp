// Versions 1.0 to 3.0 of the format that numpy.lib.format documents.

#include "Npy.h"
#include "plumb/Runtime/Error.h"

#include <algorithm>
#include <charconv>
#include <cstring>

using namespace plumb::runtime;

static constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's own limits.
static constexpr size_t maxRank = 64, maxHeaderSize = 10000;

/// Indexed by ElementType. NumPy saves all narrow types as bare bytes, which
/// the first of them stands for.
static constexpr std::string_view typeCodes[] = {"b1", "i1", "i2", "i4", "i8",
                                                 "u1", "u2", "u4", "u8", "f2",
                                                 "V2", "f4", "f8", "V1"};

namespace {
struct Header {
  ElementType type;
  bool bigEndian = false;
  bool fortranOrder = false;
  std::vector<int64_t> shape;
};

/// Parses {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
public:
  explicit HeaderParser(std::string_view text) : rest(text) {}

  Header parse() {
    bool hasType = false, hasOrder = false, hasShape = false;
    expect("{");
    parseList("}", [&] {
      std::string_view key = parseString();
      expect(":");
      if (key == "descr" && !std::exchange(hasType, true))
        parseType();
      else if (key == "fortran_order" && !std::exchange(hasOrder, true))
        parseOrder();
      else if (key == "shape" && !std::exchange(hasShape, true))
        parseShape();
      else
        throw malformed();
    });
    if (!hasType || !hasOrder || !hasShape)
      throw malformed();
    return header;
  }

private:
  static Error malformed() { return Error::input("its header is malformed"); }

  bool accept(std::string_view token) {
    rest.remove_prefix(std::min(rest.find_first_not_of(" \t\n"), rest.size()));
    if (!rest.starts_with(token))
      return false;
    rest.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token))
      throw malformed();
  }

  void parseList(std::string_view close, const std::function<void()> &item) {
    while (!accept(close)) {
      item();
      if (!accept(","))
        return expect(close);
    }
  }

  std::string_view parseString() {
    std::string_view quote = accept("\"") ? "\"" : "'";
    if (quote == "'")
      expect(quote);
    std::string_view text = rest.substr(0, rest.find(quote));
    rest.remove_prefix(text.size());
    expect(quote);
    return text;
  }

  void parseType() {
    if (accept("["))
      throw Error::input("it is a structured array; save plain numbers");
    std::string_view descr = parseString(), code = descr;
    if (code.find_first_of("<>|=") == 0)
      code.remove_prefix(1);
    if (code.starts_with('O'))
      throw Error::input(
          "it is an array of Python objects; save plain numbers");
    // This is how float8_e5m2 is saved.
    if (code == "f1")
      code = "V1";
    const auto *found = std::find(typeCodes, std::end(typeCodes), code);
    if (found == std::end(typeCodes))
      throw Error::input("its element type '", descr,
                         "' is not a boolean, an integer or a real number of "
                         "up to 64 bits");
    header.type = static_cast<ElementType>(found - typeCodes);
    header.bigEndian = descr.starts_with('>');
  }

  void parseOrder() {
    header.fortranOrder = accept("True");
    if (!header.fortranOrder)
      expect("False");
  }

  void parseShape() {
    expect("(");
    parseList(")", [&] {
      auto [end, error] = std::from_chars(
          rest.data(), rest.data() + rest.size(), header.shape.emplace_back());
      if (error != std::errc() || header.shape.size() > maxRank)
        throw malformed();
      rest.remove_prefix(end - rest.data());
      // Python 2 marked long integers.
      accept("L");
    });
  }

  std::string_view rest;
  Header header{};
};
} // namespace

/// Subtracts what it reads from `remaining`.
static Header readHeader(const ByteSource &source, size_t &remaining) {
  auto read = [&](size_t count) {
    if (count > remaining)
      throw Error::input("it is cut short: it ends inside its header");
    remaining -= count;
    std::string text(count, '\0');
    source(std::as_writable_bytes(std::span(text)));
    return text;
  };
  if (remaining < magic.size() || read(magic.size()) != magic)
    throw Error::input("it is not in NumPy's .npy format");
  int version = uint8_t(read(2).front());
  if (version < 1 || version > 3)
    throw Error::input("version ", version, " of the .npy format is unknown");
  std::string field = read(version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, field.data(), field.size());
  if (length > maxHeaderSize)
    throw Error::input("its header is too long: ", length, " bytes");
  return HeaderParser(read(length)).parse();
}

static Tensor toRowMajor(const Tensor &columnMajor) {
  Shape shape = columnMajor.shape;
  Tensor result = Tensor::allocate(columnMajor.type, shape);
  size_t elementSize = byteSize(result.type);
  std::vector<size_t> strides;
  for (size_t stride = elementSize; int64_t extent : shape)
    strides.push_back(std::exchange(stride, stride * extent));

  std::vector<int64_t> index(shape.size());
  size_t from = 0;
  for (size_t to = 0; to < result.storage.size(); to += elementSize) {
    std::memcpy(result.storage.data() + to, columnMajor.storage.data() + from,
                elementSize);
    for (size_t axis = shape.size(); axis--;) {
      from += strides[axis];
      if (++index[axis] < shape[axis])
        break;
      from -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

Tensor plumb::runtime::decodeNpy(const ByteSource &source, size_t size) {
  Header header = readHeader(source, size);
  if (auto needed = byteSize(header.type, header.shape); needed != size)
    throw Error::input(needed > size ? "it is cut short: " : "",
                       "its header promises ",
                       toString(header.type, header.shape), ", but it has ",
                       size, " bytes of data");
  Tensor tensor = Tensor::allocate(header.type, header.shape);
  std::span<std::byte> data(tensor.storage.data(), size);
  source(data);

  if (header.bigEndian)
    for (size_t i = 0, step = byteSize(header.type); i < size; i += step)
      std::reverse(data.begin() + i, data.begin() + i + step);
  // NumPy takes any byte but 0 as true.
  if (header.type == ElementType::Bool)
    for (std::byte &element : data)
      element = std::byte(element != std::byte{0});
  return header.fortranOrder ? toRowMajor(tensor) : std::move(tensor);
}

std::string plumb::runtime::encodeNpyHeader(const TensorView &tensor) {
  if (tensor.shape.size() > maxRank)
    throw Error::input("NumPy cannot hold a tensor of rank ",
                       tensor.shape.size());
  std::string text =
      concat("{'descr': '", byteSize(tensor.type) > 1 ? "<" : "|",
             typeCodes[std::min(size_t(tensor.type), std::size(typeCodes) - 1)],
             "', 'fortran_order': False, 'shape': (");
  for (int64_t extent : tensor.shape)
    text += concat(extent, ",");
  text += ")}";

  // The data starts at a multiple of 64 bytes, after a newline.
  constexpr size_t alignment = 64, prefixSize = magic.size() + 4;
  text.append(alignment - 1 - (prefixSize + text.size()) % alignment, ' ');
  text += '\n';
  return concat(magic, char(1), char(0), char(text.size() & 0xff),
                char(text.size() >> 8), text);
}
