#include "effects/results/profile_overlap.hpp"

#include <cmath>

#include "base/arithmetic.hpp"

namespace mechgraph {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

std::vector<double> without_nan(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

}  // namespace

double quantile_of(std::vector<double> values, double share) {
  values = without_nan(std::move(values));
  if (values.empty()) return undefined;
  std::ranges::sort(values);
  const double place = share * (std::ssize(values) - 1);
  return std::lerp(values[std::lround(std::floor(place))], values[std::lround(std::ceil(place))],
                   place - std::floor(place));
}

double known_mean(const std::vector<double>& values) {
  const std::vector<double> known = without_nan(values);
  return known.empty() ? undefined : mean_of(known);
}

Weights as_shares(std::vector<double> terms) {
  double total = 0;
  for (double& term : terms) total += term = std::abs(term);
  for (double& term : terms) term = total > 0 ? term / total : 0;
  return terms;
}

double weighted_jaccard(const Weights& a, const Weights& b) {
  double lesser = 0;
  double of_a = 0;
  double of_b = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    lesser += std::min(a[i], b[i]);
    of_a += a[i];
    of_b += b[i];
  }
  return of_a > 0 && of_b > 0 ? lesser / (of_a + of_b - lesser) : undefined;
}

WeightOverlap compare_weights(const std::vector<Weights>& circuits, const std::vector<std::vector<Weights>>& random) {
  std::vector<double> found;
  std::vector<double> by_chance;
  std::vector<WeightPair> pairs;
  for (std::size_t a = 0; a < circuits.size(); ++a) {
    for (std::size_t b = a + 1; b < circuits.size(); ++b) {
      found.push_back(weighted_jaccard(circuits[a], circuits[b]));
      pairs.push_back({static_cast<Index>(a), static_cast<Index>(b), found.back()});
      for (const Weights& first : random[a]) {
        for (const Weights& second : random[b]) by_chance.push_back(weighted_jaccard(first, second));
      }
    }
  }
  return {known_mean(found),
          quantile_of(found, 0),
          quantile_of(found, 1),
          known_mean(by_chance),
          {quantile_of(by_chance, 0.05), quantile_of(by_chance, 0.95)},
          pairs};
}

Weights edge_weights(const Circuit& circuit) {
  const Gates gates = circuit.gates();
  return {gates.begin(), gates.end()};
}

Weights node_weights(const EdgeGraph& graph, const Circuit& circuit) {
  Weights nodes(graph.sources() + 1);
  for (const Index edge : circuit.edges())
    nodes[graph.source_of(edge)] = nodes[graph.node_of(graph.destination_of(edge))] = 1;
  nodes.front() = nodes.back() = 0;
  return nodes;
}

Circuit rewired(const EdgeGraph& graph, Circuit circuit, const Circuit& allowed, Random random) {
  constexpr Index tries_per_edge = 50;
  std::vector<Index> edges = circuit.edges();
  // The edge from one's source to the other's destination, if that exists and is free.
  const auto crossed = [&](Index from, Index to) -> std::optional<Index> {
    const Range into = graph.edges_into(graph.destination_of(to));
    const Index edge = into.begin + graph.source_of(from);
    return edge < into.end && allowed.has(edge) && !circuit.has(edge) ? std::optional(edge) : std::nullopt;
  };
  for (Index attempt = 0; attempt < tries_per_edge * std::ssize(edges); ++attempt) {
    Index& a = edges[random.below(std::ssize(edges))];
    Index& b = edges[random.below(std::ssize(edges))];
    const std::optional<Index> into_a = crossed(b, a);
    const std::optional<Index> into_b = crossed(a, b);
    if (!into_a || !into_b) continue;
    for (const Index edge : {a, b}) circuit.set(edge, false);
    a = *into_a;
    b = *into_b;
    for (const Index edge : {a, b}) circuit.set(edge, true);
  }
  return circuit;
}

Weights shuffled_nodes(const EdgeGraph& graph, const Weights& nodes, Random random) {
  const GraphShape& shape = graph.shape();
  Weights shuffled(nodes.size());
  const std::vector<Index> layers = random.permutation(shape.layers);
  for (Index layer = 0; layer < shape.layers; ++layer) {
    shuffled[graph.mlp_source(layer)] = nodes[graph.mlp_source(layers[layer])];
    const std::vector<Index> heads = random.permutation(shape.heads);
    for (Index head = 0; head < shape.heads; ++head)
      shuffled[graph.head_source(layer, head)] = nodes[graph.head_source(layer, heads[head])];
  }
  return shuffled;
}

}  // namespace mechgraph
