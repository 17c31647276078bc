#pragma once

#include "job/ranks/communicator.hpp"
#include "similarity/neighbors.hpp"
#include "similarity/packed_map.hpp"

namespace mechgraph {

/// Rows of a map.
using Items = std::vector<std::int32_t>;

/// Improves the lists of some rows of a map, the queries, with other rows, the base. Every member is collective, and
/// every rank holds all lists. A step reads only what the step before has left, so that the ranks and threads do not
/// matter.
class Descent {
 public:
  /// `lists` has a row for each of the map's. The map, the queries, the base and the lists must outlive this object.
  Descent(const Communicator& comm, const PackedMap& map, const Items& queries, const Items& base, NeighborLists& lists)
      : comm_(comm), map_(&map), queries_(&queries), base_(&base), lists_(&lists) {}

  /// Compares every query with the whole base.
  void exhaust();

  /// Tries the items that stand near each query when all are sorted by a random signature of their heaviest keys.
  void try_signatures(Index seed, Index number);

  /// Tries the `reach` nearest neighbours of each query's `reach` nearest, in both directions, until little changes
  /// (NN-descent; Dong, Charikar and Li 2011). `within_base` has the base's own neighbours, and may be the very lists.
  void follow_neighbors(const NeighborLists& within_base, Index reach);

 private:
  /// Adds the candidates of a query, with repeats. Called from all threads at once.
  using Proposer = std::function<void(std::int32_t query, Items& candidates)>;

  /// Queries that are next to each other in `order` share a panel, and all their candidates. Without a proposer, those
  /// are the base. Returns how many of the nearest neighbours are new.
  Index step(const Items& order, const Proposer& propose, const std::string& label);

  Communicator comm_;
  const PackedMap* map_;
  const Items *queries_, *base_;
  NeighborLists* lists_;
};

}  // namespace mechgraph
