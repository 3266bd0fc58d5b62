// Converts an artifact's metadata to and from JSON.

#include "plumb/Runtime/Metadata.h"
#include "plumb/Runtime/Error.h"
#include "plumb/Runtime/Printable.h"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <utility>

using namespace plumb::runtime;
using nlohmann::json;

static bool isUTF8(std::string_view text) {
  try {
    // Serialising is the library's only test for UTF-8.
    json(text).dump();
    return true;
  } catch (const json::type_error &) {
    return false;
  }
}

std::string plumb::runtime::printable(std::string_view name) {
  auto isControl = [](unsigned char c) { return c < 0x20 || c == 0x7F; };
  auto isWideControl = [](unsigned char first, unsigned char second) {
    return first == 0xC2 && second < 0xA0;
  };
  if (std::ranges::none_of(name, isControl) && isUTF8(name) &&
      std::ranges::adjacent_find(name, isWideControl) == name.end())
    return std::string(name);
  std::string text;
  for (unsigned char c : name)
    text += isControl(c) || c >= 0x80
                ? concat('\\', std::hex, std::uppercase, std::setfill('0'),
                         std::setw(2), int(c))
                : concat(c);
  return text;
}

std::string plumb::runtime::toString(const TensorSpec &spec) {
  std::string dims;
  for (const Dim &dim : spec.dims) {
    std::string text = std::visit([](auto &d) { return concat(d); }, dim);
    dims +=
        concat(dims.empty() ? "" : ",", text.empty() ? "?" : printable(text));
  }
  return concat(toString(spec.type), "[", dims, "]");
}

std::string plumb::runtime::listNames(std::span<const TensorSpec> specs) {
  std::string names;
  for (const TensorSpec &spec : specs)
    names += concat(names.empty() ? "'" : ", '", printable(spec.name), "'");
  return names.empty() ? "none" : names;
}

template <typename T>
static json encodeAll(const std::vector<T> &items, json (*encode)(const T &)) {
  json array = json::array();
  for (const T &item : items)
    array.push_back(encode(item));
  return array;
}

template <typename T>
static std::vector<T> decodeAll(const json &array, T (*decode)(const json &)) {
  std::vector<T> items;
  for (const json &item : array.get_ref<const json::array_t &>())
    items.push_back(decode(item));
  return items;
}

/// The library would cast any number, whatever its range.
template <typename Integer>
static Integer decodeCount(const json &value) {
  if (!value.is_number_unsigned() ||
      !std::in_range<Integer>(value.get<uint64_t>()))
    throw Error::input("invalid metadata: expected a whole number from 0 to ",
                       +std::numeric_limits<Integer>::max());
  return value.get<Integer>();
}

static json encodeText(const std::string &text) {
  if (isUTF8(text))
    return text;
  return std::vector<uint8_t>(text.begin(), text.end());
}

static std::string decodeText(const json &value) {
  if (value.is_string())
    return value;
  auto bytes = decodeAll(value, decodeCount<uint8_t>);
  return {bytes.begin(), bytes.end()};
}

static json encodeDim(const Dim &dim) {
  if (const auto *extent = std::get_if<int64_t>(&dim))
    return *extent;
  return encodeText(std::get<std::string>(dim));
}

static Dim decodeDim(const json &value) {
  if (value.is_number())
    return decodeCount<int64_t>(value);
  return decodeText(value);
}

static json encodeSpec(const TensorSpec &spec) {
  json value = {{"name", encodeText(spec.name)},
                {"type", toString(spec.type)},
                {"dims", encodeAll(spec.dims, encodeDim)}};
  if (!spec.container.empty())
    value["container"] = encodeText(spec.container);
  return value;
}

static TensorSpec decodeSpec(const json &value) {
  std::string typeName = decodeText(value.at("type"));
  std::optional<ElementType> type = parseElementType(typeName);
  if (!type)
    throw Error::input("this runtime does not know the element type '",
                       typeName, "'; use a newer Plumb");
  return {decodeText(value.at("name")), *type,
          decodeAll(value.at("dims"), decodeDim),
          value.contains("container") ? decodeText(value["container"]) : ""};
}

static json encodeLaunch(const Launch &launch) {
  return {{"kernel", encodeText(launch.kernel)},
          {"family", encodeText(launch.family)},
          {"nodes", encodeAll(launch.nodes, encodeText)},
          {"flops", launch.flops}};
}

static Launch decodeLaunch(const json &value) {
  return {decodeText(value.at("kernel")), decodeText(value.at("family")),
          decodeAll(value.at("nodes"), decodeText),
          decodeCount<int64_t>(value.at("flops"))};
}

static json encodeSource(const Source &source) {
  return {{"name", encodeText(source.name)},
          {"blake3", encodeText(source.hash)},
          {"flags", encodeAll(source.flags, encodeText)}};
}

static Source decodeSource(const json &value) {
  return {decodeText(value.at("name")), decodeText(value.at("blake3")),
          decodeAll(value.at("flags"), decodeText)};
}

std::string plumb::runtime::toJSON(const Metadata &metadata) {
  json value = {{"host_version", metadata.hostVersion},
                {"target", encodeText(metadata.target)},
                {"architecture", encodeText(metadata.architecture)},
                {"features", encodeAll(metadata.features, encodeText)},
                {"inputs", encodeAll(metadata.signature.inputs, encodeSpec)},
                {"results", encodeAll(metadata.signature.results, encodeSpec)},
                {"launches", encodeAll(metadata.launches, encodeLaunch)},
                {"source", encodeSource(metadata.source)}};
  return value.dump();
}

Metadata plumb::runtime::parseMetadata(std::string_view text) {
  try {
    json value = json::parse(text);
    return {decodeCount<int>(value.at("host_version")),
            decodeText(value.at("target")),
            decodeText(value.at("architecture")),
            decodeAll(value.at("features"), decodeText),
            {decodeAll(value.at("inputs"), decodeSpec),
             decodeAll(value.at("results"), decodeSpec)},
            decodeAll(value.at("launches"), decodeLaunch),
            decodeSource(value.at("source"))};
  } catch (const json::exception &error) {
    throw Error::input("invalid metadata: ", error.what());
  }
}
