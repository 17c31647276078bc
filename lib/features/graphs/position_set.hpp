#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "features/graphs/graph.hpp"

namespace mechgraph {

/// Positions of the corpus. It takes no more room than its distinct positions, nor than a bit for each token.
class PositionSet {
 public:
  PositionSet() = default;
  explicit PositionSet(const std::vector<FeatureGraph>& graphs) { add_events(graphs); }

  void add(Index position) { bits_[position / 64] |= std::uint64_t{1} << (position % 64); }
  void add_events(const std::vector<FeatureGraph>& graphs);

  std::vector<Index> rising() const;

 private:
  boost::unordered_flat_map<Index, std::uint64_t> bits_;
};

}  // namespace mechgraph
