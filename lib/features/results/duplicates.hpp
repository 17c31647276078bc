#pragma once

#include "features/results/likeness.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// What pairs of features are ranked by. `mean` averages those of the other three that are known.
enum class Closeness { mean, role, correlation, decoder };

struct ClosePair {
  /// Rows of the graphs, a < b.
  Index a, b;
  Likeness likeness;
};

/// The closest `count` among the pairs of neighbours in the main map, which is given. High-norm features all fire
/// together, so their pairs come last.
std::vector<ClosePair> closest_pairs(const RunReader& run, const DictionaryMap& map, Closeness closeness, Index count);

}  // namespace mechgraph
