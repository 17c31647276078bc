#pragma once

#include <array>

#include "features/activations/activations.hpp"
#include "features/graphs/excerpts.hpp"
#include "features/results/run_reader.hpp"

namespace mechgraph {

/// Counts from 0 up to a power of two, which doubles when a value passes it. So it needs no first pass, and does not
/// depend on the order of the values.
struct Histogram {
  void add(float value);

  double bin_width = 0x1p-60;
  std::array<Index, 32> counts{};
};

inline constexpr std::int32_t motif_example = interval_count + 1;

/// Where a context lies. Its tokens are in the excerpts.
struct Passage {
  Event center;
  /// Its interval, `interval_count` for one of the strongest, or `motif_example`.
  std::int32_t interval;
  /// The context's place among `Passages::origins`, and its document's number. Both are -1 without sources.
  std::int32_t origin = -1;
  Index document = -1;
};

/// What a report takes from the activations for some features: their contexts and histograms.
struct Passages {
  struct OfFeature {
    /// By position. Among the strongest, a window that occurs again is taken once.
    std::vector<Passage> contexts;
    /// Its activations within `strongest_radius` of a context, by position.
    std::vector<Event> nearby;
    Histogram histogram;
  };

  Window window(const Passage& passage) const {
    return excerpts.window(passage.center.position, passage.interval == interval_count ? strongest_radius : radius);
  }

  Excerpts excerpts;
  /// The most tokens on each side of a context, and of one of the strongest.
  Index radius, strongest_radius;
  std::vector<OfFeature> features;
  /// The labels and the file that documents have, for people.
  std::vector<std::string> origins;
};

/// Collective. Two passes over the corpus, one of them over the tokens alone. The ranks' `rows` rise in rank order.
/// A `strongest_radius` above the run's window takes one more pass over the tokens.
Passages find_passages(const Communicator& comm, const Activations& activations, const RunReader& run, Range rows,
                       Index strongest_radius = 0);

/// Collective. How many of the corpus's `tokens` lie in a context of any rank.
Index count_held_tokens(const Communicator& comm, const Passages& passages, Index tokens);

}  // namespace mechgraph
