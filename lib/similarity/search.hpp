#pragma once

#include "job/ranks/communicator.hpp"
#include "similarity/neighbors.hpp"
#include "similarity/packed_map.hpp"

namespace mechgraph {

struct SearchSettings {
  Index count = neighbor_count;
  Index seed = 42;
  /// Every pair is compared while the queries times the entries of the base are at most this. The default is the work
  /// of 16,384 role maps.
  double most_exact_work = 16'384.0 * 16'384 * 320;
};

struct FoundNeighbors {
  /// Every similarity is the exact one, though a neighbour may have been missed.
  NeighborLists lists;
  /// On a seeded sample of the items: the share of their 15 nearest neighbours that were found. It is at least 0.95,
  /// since the search widens until it is, and is 1 if every pair was compared.
  double recall = 1;
};

/// Collective. For each row, the other rows of highest positive similarity, the lower one first on a tie. Every rank
/// holds the whole map and gets the whole result, whose bits do not depend on the ranks or the threads.
///
/// The search has three steps. The rows are sorted six times, each time by four of their keys, and compared with those
/// that stand near them. NN-descent then improves the lists. Last, 1,024 rows are compared with all others, and the
/// search widens while it has found under 96% of their true neighbours. For `role`, whose rows hold both halves, every
/// pair is compared up to about 13,000 features.
FoundNeighbors find_neighbors(const Communicator& comm, const PackedMap& map, const SearchSettings& settings = {});

/// Collective. As `find_neighbors`, between the first `left` rows and the others: each row gets its neighbours on the
/// other side. Of equal rows there, only the first is listed.
FoundNeighbors find_neighbors_across(const Communicator& comm, const PackedMap& map, Index left,
                                     const SearchSettings& settings = {});

}  // namespace mechgraph
