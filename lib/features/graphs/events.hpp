#pragma once

#include <vector>

#include "features/activations/activations.hpp"
#include "features/graphs/graph.hpp"
#include "features/graphs/settings.hpp"

namespace mechgraph {

/// Finds one feature's strongest events in one pass, in memory that does not grow with the corpus.
///
/// The percentile itself is never needed. Of n values, v lies strictly above it exactly when at most
/// n - 1 - floor((n - 1) x percentile / 100) values are >= v, and for a kept value that count is known.
class EventFinder {
 public:
  /// Activations come by rising position.
  void add(Event activation, Index max_events);

  Index nonzeros() const { return nonzeros_; }
  /// Moves the events out, sorted by position.
  std::vector<Event> take_events(double percentile);

 private:
  Index nonzeros_ = 0;
  /// A heap with the weakest on top.
  std::vector<Event> strongest_;
  /// The number of values that equal the weakest and are not in the heap.
  Index dropped_ties_ = 0;
};

/// Collective. A graph for each feature of this rank's block of the dictionary, with only id, fraction and events.
std::vector<FeatureGraph> find_events(const Communicator& comm, const Activations& activations,
                                      const GraphSettings& settings);

}  // namespace mechgraph
