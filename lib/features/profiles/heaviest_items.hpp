#pragma once

#include <string>
#include <vector>

#include "base/types.hpp"

namespace mechgraph {

/// A token's or a label's part of a feature's summed activation.
struct Share {
  std::int32_t item;
  float share;
  bool operator==(const Share&) const = default;
};

/// Finds the items of most weight in a stream, in two passes and in bounded memory. The first pass keeps candidates
/// (Misra and Gries 1982), among which is every item with over 2 / `capacity` of the weight. The second sums their
/// weights exactly.
class HeaviestItems {
 public:
  /// The first pass. `weight` is positive.
  void propose(std::int32_t item, double weight, Index capacity);
  void end_proposals();

  /// The second pass. Returns whether the item is a candidate.
  bool count(std::int32_t item, double weight);

  /// Each candidate's share of `total`. The heaviest first, the lower item on a tie.
  std::vector<Share> shares(double total) const;

 private:
  /// Subtracts the median weight from all candidates, and drops those that have no weight left.
  void halve();

  /// The candidates, of 32 bits each. A wstring, since the C library searches it with the CPU's widest vectors.
  std::wstring items_;
  std::vector<double> weights_;
};

}  // namespace mechgraph
