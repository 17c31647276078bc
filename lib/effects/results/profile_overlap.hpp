#pragma once

#include "base/random.hpp"
#include "base/typed_json.hpp"
#include "engine/edge_graph/circuit.hpp"

namespace mechgraph {

/// How much a circuit has of each edge, node, feature or family. None is negative.
using Weights = std::vector<double>;

/// The magnitudes, scaled to add up to 1, since a mask can scale all of a circuit's scores. Zeros stay zeros.
Weights as_shares(std::vector<double> terms);

/// The sum of the lesser weights over the sum of the greater ones. For sets that is their IoU. NaN if either is empty.
double weighted_jaccard(const Weights& a, const Weights& b);

struct WeightPair {
  Index a = 0;
  Index b = 0;
  double overlap = 0;
};
MECHGRAPH_JSON(WeightPair, a, b, overlap)

/// The weighted Jaccard index of circuits. A figure is NaN if no pair has one.
struct WeightOverlap {
  /// The mean, the least and the largest overlap of the `pairs`.
  double mean = 0;
  double min = 0;
  double max = 0;
  /// The mean over pairs of random counterparts of different circuits, and the two ends that hold nine in ten of them.
  double chance = 0;
  std::vector<double> chance_range;
  std::vector<WeightPair> pairs;
  /// The mean overlap of a circuit with itself on other prompts, for weights that depend on prompts.
  std::optional<double> with_itself;
};
MECHGRAPH_JSON(WeightOverlap, mean, min, max, chance, chance_range, pairs, with_itself)

/// `circuits` has each circuit's weights, and `random` those of its random counterparts.
WeightOverlap compare_weights(const std::vector<Weights>& circuits, const std::vector<std::vector<Weights>>& random);

/// 1 for each edge, or for each head and MLP that an edge touches.
Weights edge_weights(const Circuit& circuit);
Weights node_weights(const EdgeGraph& graph, const Circuit& circuit);

/// A random circuit of `allowed` edges, in which every source has as many edges as in `circuit`, and so has every
/// destination. So it has the same nodes, and the same number of edges into each layer.
Circuit rewired(const EdgeGraph& graph, Circuit circuit, const Circuit& allowed, Random random);
/// Random `node_weights` with as many heads in each layer, and as many MLPs.
Weights shuffled_nodes(const EdgeGraph& graph, const Weights& nodes, Random random);

/// The quantile and the mean of the values that are not NaN. NaN if there is no such value.
double quantile_of(std::vector<double> values, double share);
double known_mean(const std::vector<double>& values);

}  // namespace mechgraph
