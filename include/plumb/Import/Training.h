// Warns of the layers that a model has left in training mode.

#ifndef PLUMB_IMPORT_TRAINING_H
#define PLUMB_IMPORT_TRAINING_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

enum class Training : uint8_t { BatchNorm, Dropout };

inline void warnOfTraining(TensorBuilder &builder, Training layer) {
  bool isDropout = layer == Training::Dropout;
  emit(builder.loc, Code::TrainingMode)
      << "this " << (isDropout ? "dropout" : "batch norm")
      << " is in training mode"
      << (builder.flow.depth > 0 ? " on a path that a run may take" : "")
      << (isDropout ? ", and zeroes elements at random"
                    : ", and uses the statistics of each batch");
}

} // namespace plumb

#endif // PLUMB_IMPORT_TRAINING_H
