#include "features/graphs/cooccurrence.hpp"

namespace mechgraph {

std::vector<Node> commonest_tokens(const std::vector<Window>& windows, Index count, Tally<Node>& tally) {
  for (const Window& window : windows) {
    for (const TokenId token : window.tokens) tally.add(token);
  }
  std::vector<Node> all = tally.take();
  const auto end = all.begin() + std::min<Index>(count, std::ssize(all));
  std::ranges::partial_sort(all, end, {}, [](const Node& node) { return std::pair(-node.count, node.token); });
  return {all.begin(), end};
}

std::vector<Edge> cooccurrence_edges(const std::vector<Window>& windows, const std::vector<Node>& nodes,
                                     Index min_weight, Tally<Node>& tally) {
  const auto n = static_cast<std::int32_t>(nodes.size());
  // Here the tally maps a token to its node's number plus one.
  for (std::int32_t node = 0; node < n; ++node) tally.add(nodes[node].token, node + 1);
  std::vector<std::int32_t> weights(Index{n} * n);  // [later, earlier]
  std::vector<std::int32_t> present;
  for (const Window& window : windows) {
    present.clear();
    for (const TokenId token : window.tokens) {
      if (tally[token] > 0) present.push_back(tally[token] - 1);
    }
    for (std::size_t i = 0; i < present.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) weights[present[i] * n + present[j]] += present[i] != present[j] ? 1 : 0;
    }
  }
  tally.take();

  std::vector<Edge> edges;
  for (std::int32_t a = 0; a < n; ++a) {
    for (std::int32_t b = a + 1; b < n; ++b) {
      const std::int32_t weight = weights[a * n + b] + weights[b * n + a];
      if (weight >= min_weight) edges.push_back({a, b, weight, weights[b * n + a]});
    }
  }
  edges.shrink_to_fit();
  return edges;
}

std::vector<Arc> arcs_in_text_order(const std::vector<Edge>& edges, Index min_weight) {
  std::vector<Arc> arcs;
  for (const Edge& edge : edges) {
    for (const Arc arc : {Arc{edge.a, edge.b, edge.forward}, Arc{edge.b, edge.a, edge.weight - edge.forward}}) {
      if (arc.weight >= min_weight) arcs.push_back(arc);
    }
  }
  return arcs;
}

}  // namespace mechgraph
