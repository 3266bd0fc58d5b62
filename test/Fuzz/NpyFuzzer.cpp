// An input is an .npy or an .npz file. What is read must survive being saved.

#include "Harness.h"

#include "plumb/Runtime/Tools/TensorFile.h"

using namespace plumb;
using namespace plumb::runtime;

static void checkRoundTrip(const Tensor &tensor) {
  std::string path = fuzz::writeScratch("copy.npy", "");
  writeNpy(path, tensor.view());
  Tensor copy = readNpy(path);
  fuzz::expect(copy.type == tensor.type && copy.shape == tensor.shape &&
                   asText(copy.view().bytes()) == asText(tensor.view().bytes()),
               "a saved tensor is read back as it was");
}

bool fuzz::fuzzOne(std::string_view input) {
  std::string path = writeScratch("input", input);
  std::vector<NamedTensor> tensors;
  bool accepted =
      runtimeAccepts([&] { tensors = readNpz(path); }) ||
      runtimeAccepts([&] { tensors.push_back({"", readNpy(path)}); });
  for (const NamedTensor &item : tensors)
    checkRoundTrip(item.tensor);
  return accepted;
}
