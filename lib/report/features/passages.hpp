#pragma once

#include <array>

#include "features/activations/activations.hpp"
#include "features/activations/reader.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Counts from 0 up to a power of two, which doubles when a value passes it. So it needs no first pass, and does not
/// depend on the order of the values.
struct Histogram {
  void add(float value);

  double bin_width = 0x1p-60;
  std::array<Index, 32> counts{};
};

struct Passage : Context {
  /// Its interval, or `interval_count` for one of the strongest.
  Index interval;
  /// Its document's number, and its place among `Passages::origins`. Both are -1 without sources.
  Index document = -1, origin = -1;
};

/// What only the activations tell of some features.
struct Passages {
  struct OfFeature {
    /// By position. Among the strongest, a window that occurs again is taken once.
    std::vector<Passage> contexts;
    Histogram histogram;
  };

  std::vector<OfFeature> features;
  /// The labels and the file that documents have, for people.
  std::vector<std::string> origins;
};

/// Collective. Two passes over the corpus, one of them over the tokens alone. The ranks' `rows` rise in rank order.
Passages find_passages(const Communicator& comm, const Activations& activations, const RunReader& run, Range rows);

}  // namespace mechgraph
