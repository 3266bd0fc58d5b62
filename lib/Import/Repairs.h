// The edits that an import can try in place of what the model says. Without a
// `Repair` that asks for one, these functions change nothing.

#ifndef PLUMB_LIB_IMPORT_REPAIRS_H
#define PLUMB_LIB_IMPORT_REPAIRS_H

#include "plumb/Import/Movement.h"

namespace plumb {

/// For a range that runs against its step, the one that selects the same
/// elements in the step's direction.
SliceRange repairRange(Tensor x, const SliceRange &range);

/// For a reshape's target with a batch size built in, one that suits any.
Shape repairShape(Tensor x, Shape shape);

} // namespace plumb

#endif // PLUMB_LIB_IMPORT_REPAIRS_H
