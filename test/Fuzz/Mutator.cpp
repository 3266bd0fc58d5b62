// Mutates one field of a protobuf message at a time, so that most inputs get
// past the parser and reach the handlers of ops.

#include "Models.h"

#include "google/protobuf/util/json_util.h"
#include "llvm/ADT/StringExtras.h"

#include <cmath>
#include <random>

using namespace plumb;
namespace protobuf = google::protobuf;
using protobuf::FieldDescriptor;
using protobuf::Message;

// NOLINTBEGIN(readability-identifier-naming)
/// libFuzzer's own mutations. An ordinary build lacks them, and calls none.
extern "C" [[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t *data, size_t size,
                                                 size_t maxSize);
// NOLINTEND(readability-identifier-naming)

static std::string mutateBytes(std::string bytes, size_t room = 16) {
  size_t size = bytes.size();
  bytes.resize(size + room);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t *>(bytes.data()), size,
                                bytes.size()));
  return bytes;
}

namespace {
class Mutator {
public:
  void seed(unsigned value) { random.seed(value); }
  size_t below(size_t bound) { return random() % bound; }

  /// Leaves bytes that do not parse to libFuzzer.
  std::string mutate(std::string bytes, fuzz::Schema schema);

private:
  /// A field, or an element if it is repeated.
  struct Place {
    Message *message;
    const FieldDescriptor *field;
    int index;
  };

  static bool holdsNumbers(Place place) {
    return llvm::is_contained({FieldDescriptor::TYPE_INT64,
                               FieldDescriptor::TYPE_FLOAT,
                               FieldDescriptor::TYPE_BYTES},
                              place.field->type()) ||
           place.field->name() == "int_val";
  }
  void collect(Message &message);
  void change(Place place);
  bool rearrange(Place place);
  void addField(Message &message);
  int64_t makeInteger(int64_t old);
  double makeReal();
  std::string makeString(const FieldDescriptor *field, std::string old);
  void replace(Message &message);
  template <typename List>
  auto pick(const List &list) {
    return list[below(std::size(list))];
  }

  std::minstd_rand random;
  std::vector<Place> places;
  /// Of the message in hand: names, above all.
  std::vector<std::string> strings;
  /// Pieces of earlier inputs, by their type.
  std::map<const protobuf::Descriptor *, std::vector<std::string>> pieces;
  std::vector<llvm::StringRef> opTypes = fuzz::getOpTypes();
};
} // namespace

// Reflection has one function for each type, and for single or repeated fields.
#define GET(Type, at)                                                          \
  (at.field->is_repeated()                                                     \
       ? at.message->GetReflection()->GetRepeated##Type(*at.message, at.field, \
                                                        at.index)              \
       : at.message->GetReflection()->Get##Type(*at.message, at.field))
#define SET(Type, at, value)                                                   \
  (!at.field->is_repeated()                                                    \
       ? at.message->GetReflection()->Set##Type(at.message, at.field, value)   \
   : at.index < 0                                                              \
       ? at.message->GetReflection()->Add##Type(at.message, at.field, value)   \
       : at.message->GetReflection()->SetRepeated##Type(at.message, at.field,  \
                                                        at.index, value))

/// An index of -1 adds an element.
static Message &getChild(Message &message, const FieldDescriptor *field,
                         int index) {
  const protobuf::Reflection &fields = *message.GetReflection();
  if (!field->is_repeated())
    return *fields.MutableMessage(&message, field);
  return index < 0 ? *fields.AddMessage(&message, field)
                   : *fields.MutableRepeatedMessage(&message, field, index);
}

void Mutator::collect(Message &message) {
  constexpr int kMaxElements = 64;
  std::vector<const FieldDescriptor *> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor *field : fields) {
    int count = field->is_repeated()
                    ? message.GetReflection()->FieldSize(message, field)
                    : 1;
    for (int index = 0; index < std::min(count, kMaxElements); ++index) {
      Place place = places.emplace_back(Place{&message, field, index});
      if (field->type() == FieldDescriptor::TYPE_STRING)
        strings.push_back(GET(String, place));
      if (field->message_type())
        collect(getChild(message, field, index));
    }
  }
}

int64_t Mutator::makeInteger(int64_t old) {
  static constexpr int64_t edges[] = {
      17,        129,       1 << 16,   INT32_MAX, INT32_MIN, 1LL << 32,
      1LL << 40, 1LL << 62, INT64_MAX, INT64_MIN, -INT64_MAX};
  switch (below(4)) {
  case 0:
    return pick(edges);
  case 1:
    return int64_t(uint64_t(old) + below(5) - 2);
  default:
    return int64_t(below(14)) - 3;
  }
}

double Mutator::makeReal() {
  static constexpr double edges[] = {
      0, -0.0, 1, -1, 0.5, 2, 1e-30, 1e30, -1e30, NAN, INFINITY, -INFINITY};
  return pick(edges);
}

std::string Mutator::makeString(const FieldDescriptor *field, std::string old) {
  if (field->name() == "op" || field->name() == "op_type")
    return pick(opTypes).str();
  if (field->type() == FieldDescriptor::TYPE_STRING && !strings.empty() &&
      below(8) != 0)
    return pick(strings);
  // Raw tensors must keep their length to be read at all.
  size_t width = below(2) ? 4 : 8;
  if (old.size() < width || below(4) == 0)
    return mutateBytes(std::move(old));
  int64_t value = makeInteger(0);
  return old.replace(below(old.size() / width) * width, width,
                     reinterpret_cast<const char *>(&value), width);
}

/// Swaps `message` for one of its type from an earlier input.
void Mutator::replace(Message &message) {
  constexpr size_t kMaxPieces = 2048;
  std::vector<std::string> &known = pieces[message.GetDescriptor()];
  // An entry of a map counts as incomplete until it has a value.
  std::string own = message.SerializePartialAsString();
  if (!known.empty())
    message.ParsePartialFromString(pick(known));
  if (!own.empty())
    (known.size() < kMaxPieces ? known.emplace_back()
                               : known[below(kMaxPieces)]) = std::move(own);
}

void Mutator::change(Place at) {
  bool isNew = at.index < 0;
  switch (at.field->cpp_type()) {
  case FieldDescriptor::CPPTYPE_INT32:
    return SET(Int32, at, int32_t(makeInteger(isNew ? 0 : GET(Int32, at))));
  case FieldDescriptor::CPPTYPE_INT64:
    return SET(Int64, at, makeInteger(isNew ? 0 : GET(Int64, at)));
  case FieldDescriptor::CPPTYPE_UINT32:
    return SET(UInt32, at, uint32_t(makeInteger(0)));
  case FieldDescriptor::CPPTYPE_UINT64:
    return SET(UInt64, at, makeInteger(0));
  case FieldDescriptor::CPPTYPE_FLOAT:
    return SET(Float, at, float(makeReal()));
  case FieldDescriptor::CPPTYPE_DOUBLE:
    return SET(Double, at, makeReal());
  case FieldDescriptor::CPPTYPE_BOOL:
    return SET(Bool, at, below(2));
  case FieldDescriptor::CPPTYPE_ENUM: {
    const protobuf::EnumDescriptor &type = *at.field->enum_type();
    return SET(Enum, at, type.value(int(below(type.value_count()))));
  }
  case FieldDescriptor::CPPTYPE_STRING:
    return SET(String, at, makeString(at.field, isNew ? "" : GET(String, at)));
  case FieldDescriptor::CPPTYPE_MESSAGE:
    return replace(getChild(*at.message, at.field, at.index));
  }
}

/// Drops, moves or copies what is at `place`; or does nothing, and says so.
bool Mutator::rearrange(Place place) {
  auto [message, field, index] = place;
  const protobuf::Reflection &fields = *message->GetReflection();
  size_t choice = below(12);
  if (choice == 0 && !field->is_repeated()) {
    fields.ClearField(message, field);
    return true;
  }
  if (choice > 2 || !field->is_repeated())
    return false;
  int size = fields.FieldSize(*message, field);
  if (choice == 0) {
    fields.SwapElements(message, field, index, size - 1);
    fields.RemoveLast(message, field);
  } else if (choice == 1) {
    fields.SwapElements(message, field, index, int(below(size)));
  } else if (field->message_type()) {
    getChild(*message, field, -1).CopyFrom(getChild(*message, field, index));
  } else {
    change({message, field, -1});
  }
  return true;
}

void Mutator::addField(Message &message) {
  const protobuf::Descriptor &type = *message.GetDescriptor();
  change({&message, type.field(int(below(type.field_count()))), -1});
}

std::string Mutator::mutate(std::string bytes, fuzz::Schema schema) {
  constexpr size_t kRoom = 64;
  if (!schema.prototype || below(10) == 0)
    return mutateBytes(std::move(bytes), kRoom);
  std::unique_ptr<Message> root(schema.prototype->New());
  protobuf::LogSilencer quiet;
  protobuf::util::JsonParseOptions lenient;
  lenient.ignore_unknown_fields = true;
  if (schema.isJSON
          ? !protobuf::util::JsonStringToMessage(bytes, &*root, lenient).ok()
          : !root->ParseFromString(bytes))
    return mutateBytes(std::move(bytes), kRoom);

  places.clear();
  strings.clear();
  collect(*root);
  // Most other changes break the graph before any handler has seen it.
  if (below(2) && llvm::any_of(places, holdsNumbers))
    std::erase_if(places, std::not_fn(holdsNumbers));
  if (places.empty())
    addField(*root);
  else if (Place place = pick(places); below(10) == 0)
    addField(*place.message);
  else if (!rearrange(place))
    change(place);

  if (!schema.isJSON)
    return root->SerializePartialAsString();
  std::string json;
  return protobuf::util::MessageToJsonString(*root, &json).ok() ? json : bytes;
}

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  static Mutator mutator;
  mutator.seed(seed);
  auto parts = llvm::to_vector_of<std::string>(
      fuzz::splitParts({reinterpret_cast<char *>(data), size}, 1));
  size_t part = mutator.below(parts.size());
  parts[part] = mutator.mutate(parts[part], fuzz::getSchema(part));
  return llvm::join(parts, fuzz::kPartSeparator)
      .copy(reinterpret_cast<char *>(data), maxSize);
}
