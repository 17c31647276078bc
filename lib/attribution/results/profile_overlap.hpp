#pragma once

#include "base/json.hpp"
#include "base/random.hpp"
#include "circuits/graph/circuit.hpp"

namespace mechgraph {

/// How much a circuit has of each edge, node, feature or family. None is negative.
using Weights = std::vector<double>;

/// The magnitudes, scaled to add up to 1, since a mask can scale all of a circuit's scores. Zeros stay zeros.
Weights as_shares(std::vector<double> terms);

/// The sum of the lesser weights over the sum of the greater ones. For sets that is their IoU. NaN if either is empty.
double weighted_jaccard(const Weights& a, const Weights& b);

/// `circuits` has each circuit's weights, and `random` those of its random counterparts. The result has the `mean`,
/// `min` and `max` of the circuits' `pairs`; and as `chance` the mean over pairs of counterparts of different circuits,
/// with the `chance_range` that holds nine in ten of them.
Json compare_weights(const std::vector<Weights>& circuits, const std::vector<std::vector<Weights>>& random);

/// 1 for each edge, or for each head and MLP that an edge touches.
Weights edge_weights(const Circuit& circuit);
Weights node_weights(const EdgeGraph& graph, const Circuit& circuit);

/// A random circuit of `allowed` edges, in which every source has as many edges as in `circuit`, and so has every
/// destination. So it has the same nodes, and the same number of edges into each layer.
Circuit rewired(const EdgeGraph& graph, Circuit circuit, const Circuit& allowed, Random random);
/// Random `node_weights` with as many heads in each layer, and as many MLPs.
Weights shuffled_nodes(const EdgeGraph& graph, const Weights& nodes, Random random);

/// Of those that are not NaN. NaN if there is none.
double quantile_of(std::vector<double> values, double share);
double mean_of(const std::vector<double>& values);

}  // namespace mechgraph
