// What the fuzz targets share. Each defines `fuzzOne`, which may refuse its
// input but must not crash, hang, leak or blame Plumb.

#ifndef PLUMB_TEST_FUZZ_HARNESS_H
#define PLUMB_TEST_FUZZ_HARNESS_H

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace plumb::fuzz {

/// Whether the reader accepted `input`.
bool fuzzOne(std::string_view input);

/// Writes a file in a folder that this process owns, and gives its path.
std::string writeScratch(std::string_view name, std::string_view contents);

/// The files of a format that has several: at least `count`.
std::vector<std::string_view> splitParts(std::string_view input, size_t count);
inline constexpr std::string_view kPartSeparator = "<part>";

/// Whether `read` succeeds. Only an error that blames the input may end it.
bool runtimeAccepts(const std::function<void()> &read);

/// Aborts, so that libFuzzer keeps the input, unless `holds`.
void expect(bool holds, std::string_view claim);

} // namespace plumb::fuzz

#endif // PLUMB_TEST_FUZZ_HARNESS_H
