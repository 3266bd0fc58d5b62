// All that the generators know about a processor.

#ifndef PLUMB_CODEGEN_TARGETDESCRIPTION_H
#define PLUMB_CODEGEN_TARGETDESCRIPTION_H

#include <cstdint>

namespace plumb::codegen {

/// The best instruction for sums of products of bytes.
enum class ByteDot : uint8_t {
  None,
  /// Two products of 16-bit integers.
  Pairs,
  /// Four products of an unsigned byte and a signed one.
  Mixed,
  /// Four products of signed bytes.
  Signed
};

struct TargetDescription {
  int64_t vectorBytes = 32;
  int64_t vectorRegisters = 16;
  /// The data caches that one core has to itself.
  int64_t l1Bytes = 32 << 10;
  int64_t l2Bytes = 512 << 10;
  ByteDot byteDot = ByteDot::None;
  /// Whether an instruction adds two products of `bf16` to an `f32`.
  bool bf16Dot = false;

  /// How many elements of `bytes` each the generators put in a vector. Narrow
  /// types get no more than floats, which they are mostly mixed with.
  int64_t getLanes(int64_t bytes) const {
    return vectorBytes / (bytes < 4 ? 4 : bytes);
  }
};

} // namespace plumb::codegen

#endif // PLUMB_CODEGEN_TARGETDESCRIPTION_H
