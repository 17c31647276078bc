#pragma once

#include "base/ragged.hpp"
#include "base/random.hpp"
#include "similarity/labels.hpp"
#include "similarity/neighbors.hpp"

namespace mechgraph {

struct Link {
  std::int32_t item;
  float weight;
};

/// An undirected graph with positive weights: each item's links to others, so that an edge is listed twice.
using Network = Ragged<Link>;

/// Two items are joined, by their similarity, if either is a neighbour of the other. Similarities must be symmetric.
Network neighbor_network(const NeighborLists& neighbors);

/// Connected communities of high modularity, by the Leiden algorithm (Traag, Waltman and van Eck 2019) with a greedy
/// refinement, repeated while it gains. They are numbered by size. A higher resolution makes them smaller.
Labels leiden(const Network& network, double resolution, Random random, Index most_iterations = 1000);

double modularity(const Network& network, const Labels& communities, double resolution);

}  // namespace mechgraph
