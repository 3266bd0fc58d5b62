// A device program is CBOR, followed by its size in 8 bytes.

#include "plumb/Runtime/DeviceProgram.h"
#include "plumb/Runtime/Error.h"

#include <cstring>
#include <nlohmann/json.hpp>

namespace plumb::runtime {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceKernel, name, module, buffers, scalars,
                                   updatesResult, threads, sharedBytes,
                                   subgroupSize, features)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceProgram, modules, kernels)

void DeviceProgram::appendTo(std::string &code) const {
  size_t start = code.size();
  nlohmann::json::to_cbor(*this, code);
  uint64_t size = code.size() - start;
  code += asText(std::as_bytes(std::span(&size, 1)));
}

DeviceProgram DeviceProgram::readFrom(Bytes code) {
  auto invalid = [](std::string_view why) {
    return Error::input("the artifact's kernels are invalid: ", why);
  };
  uint64_t size = 0;
  if (code.size() >= sizeof(size))
    std::memcpy(&size, code.last(sizeof(size)).data(), sizeof(size));
  if (size == 0 || size > code.size() - sizeof(size))
    throw invalid("they are missing");

  DeviceProgram program;
  try {
    nlohmann::json::from_cbor(
        asText(code.last(size + sizeof(size)).first(size)))
        .get_to(program);
  } catch (const nlohmann::json::exception &error) {
    throw invalid(error.what());
  }
  for (const DeviceKernel &kernel : program.kernels)
    if (kernel.module >= program.modules.size() || kernel.buffers == 0)
      throw invalid("one has no code or no result");
  return program;
}

} // namespace plumb::runtime
