#pragma once

#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// The most features that the first page and the figures draw, so that a report of any size opens at once.
inline constexpr Index most_previewed = 32'768;

/// A preview takes every row whose number is a multiple of this stride.
inline Index preview_stride(Index rows) {
  return ceil_div(rows, most_previewed);
}

inline std::vector<Index> every_nth_row(Index rows, Index stride) {
  std::vector<Index> chosen;
  for (Index row = 0; row < rows; row += stride) chosen.push_back(row);
  return chosen;
}

}  // namespace mechgraph
