// An input is a checkpoint: its graph, its shard, and then its index. That is
// either one part, or keys and values by turns, which get valid checksums.

#include "Models.h"
#include "PlumbTensorFlow.pb.h"

#include "plumb/Import/TensorFlow/Import.h"

#include "leveldb/env.h"
#include "leveldb/table_builder.h"

using namespace plumb;
namespace proto = tf_import::proto;

namespace {
struct TableBytes : leveldb::WritableFile {
  leveldb::Status Append(const leveldb::Slice &data) override {
    bytes += data.ToString();
    return {};
  }
  leveldb::Status Close() override { return {}; }
  leveldb::Status Flush() override { return {}; }
  leveldb::Status Sync() override { return {}; }
  std::string bytes;
};
} // namespace

static std::string buildIndex(llvm::ArrayRef<std::string_view> parts) {
  if (parts.size() == 1)
    return std::string(parts[0]);
  std::map<std::string, std::string> sorted;
  for (; parts.size() >= 2; parts = parts.drop_front(2))
    sorted.emplace(parts[0], parts[1]);
  TableBytes file;
  leveldb::TableBuilder table({}, &file);
  for (const auto &[key, value] : sorted)
    table.Add(key, value);
  table.Finish();
  return file.bytes;
}

bool fuzz::fuzzOne(std::string_view input) {
  std::vector<std::string_view> parts = splitParts(input, 3);
  writeScratch("model.data-00000-of-00001", parts[1]);
  writeScratch("model.index", buildIndex(llvm::ArrayRef(parts).drop_front(2)));
  return importerAccepts(importTensorFlow,
                         writeScratch("model.meta", parts[0]));
}

fuzz::Schema fuzz::getSchema(size_t part) {
  if (part == 0)
    return {&proto::MetaGraphDef::default_instance()};
  bool isValue = part > 2 && part % 2 == 1;
  return {isValue ? &proto::BundleEntry::default_instance() : nullptr};
}

std::vector<llvm::StringRef> fuzz::getOpTypes() {
  return getSupportedTensorFlowOps();
}
