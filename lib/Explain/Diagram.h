// One finding as boxes and arrows on a grid, for either kind of picture.

#ifndef PLUMB_LIB_EXPLAIN_DIAGRAM_H
#define PLUMB_LIB_EXPLAIN_DIAGRAM_H

#include "plumb/Explain/Finding.h"

namespace plumb {

/// All text is printable, and labels are short.
struct Diagram {
  enum class Role : uint8_t { Origin, Step, Failure };
  struct Box {
    std::string name;
    std::array<std::string, 2> label;
    Role role;
    size_t row = 0, lane = 0;
  };
  /// Runs down its lane, in which no box stands between its ends.
  struct Arrow {
    size_t from, to;
    /// The tensor's type, and the nodes passed over, if any.
    std::array<std::string, 2> label;
    size_t lane = 0;
  };

  explicit Diagram(const Finding &finding);

  /// The lines of the message, and those of the remedies.
  std::vector<std::string> heading, help;
  std::vector<Box> boxes;
  std::vector<Arrow> arrows;
  size_t rows = 0, lanes = 0;

  static constexpr size_t kMaxLine = 96;
};

} // namespace plumb

#endif // PLUMB_LIB_EXPLAIN_DIAGRAM_H
