// Broadcasting in one direction, as for a bias or a scale.

#ifndef PLUMB_IMPORT_BROADCAST_H
#define PLUMB_IMPORT_BROADCAST_H

#include "plumb/Import/TensorBuilder.h"

namespace plumb {

/// `x` in the shape of `model`. An error says where both shapes came from.
Tensor broadcastLike(Tensor x, Tensor model);

} // namespace plumb

#endif // PLUMB_IMPORT_BROADCAST_H
