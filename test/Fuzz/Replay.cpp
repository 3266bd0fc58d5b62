// Stands in for libFuzzer in an ordinary build: gives each file to the target,
// and prints whether it was accepted.

#include "Harness.h"

#include "plumb/Runtime/File.h"

#include <iostream>

using namespace plumb;

int main(int argc, char **argv) {
  for (const char *path : std::span(argv, argc).subspan(1)) {
    auto file = runtime::Mapping::ofFile(path);
    std::cout << path << ": " << std::flush;
    std::cout << (fuzz::fuzzOne(runtime::asText(file.bytes())) ? "accepted\n"
                                                               : "refused\n");
  }
}
