#pragma once

#include <array>
#include <vector>

#include "features/graphs/graph.hpp"

// Stratified sampling reads the activations five times, where keeping the strongest reads them once.

namespace mechgraph {

/// Finds a percentile of one feature's nonzero values exactly, in constant memory. Each pass fixes a byte of it.
class PercentileFinder {
 public:
  static constexpr int passes = 4;

  void add(float value);
  void end_pass(double percentile);

  Index nonzeros() const { return nonzeros_; }
  float highest() const { return highest_; }
  /// After the last pass: the highest value that is not above the percentile.
  float threshold() const;

 private:
  int pass_ = 0;
  std::uint32_t known_bits_ = 0;
  /// The rank of the sought value among the values that start with the known bits.
  Index rank_ = 0;
  std::array<Index, 256> counts_{};
  Index nonzeros_ = 0;
  float highest_ = std::numeric_limits<float>::lowest();
};

/// Draws one feature's events evenly from ten equal intervals of its range, with no window twice.
///
/// An interval's distinct windows are ordered by their hash, which is as good as a random order and needs no state. The
/// intervals take turns to give their next one, the strongest interval first.
class StratifiedSampler {
 public:
  /// Events lie in (low, high].
  StratifiedSampler(float low, float high) : low_(low), high_(high) {}

  /// Activations come by rising position. Of one interval's events with the same window, the strongest stays.
  void add(Event activation, std::uint64_t window_hash, Index max_events);
  /// The drawn events, by position. A window that was drawn in two intervals stays in the stronger.
  std::vector<Event> events() const;

 private:
  struct Drawn {
    std::uint64_t window_hash;
    Event event;
  };

  double low_;
  double high_;
  /// The intervals, the weakest first. Each is sorted by hash.
  std::array<std::vector<Drawn>, 10> strata_;
  Index drawn_ = 0;
};

}  // namespace mechgraph
