#include "circuits/analysis/overlap.hpp"

#include <algorithm>

namespace mechgraph {
namespace {

/// A circuit as three sorted sets.
struct Members {
  std::vector<Index> edges;
  /// The heads and MLPs that its edges touch.
  std::vector<Index> components;
  /// As the paper counts: input, logits, MLPs, and each head's q, k, v and output apart.
  std::vector<Index> ports;
};

Members members_of(const EdgeGraph& graph, const Circuit& circuit) {
  Members members{circuit.edges()};
  for (const Index edge : members.edges) {
    const Index source = graph.source_of(edge);
    const Index destination = graph.destination_of(edge);
    const Index node = graph.node_of(destination);
    const bool is_mlp = destination == graph.mlp_destination(graph.layer_of_destination(destination));
    if (source != 0) members.components.push_back(source);
    if (destination != graph.logits()) members.components.push_back(node);
    members.ports.insert(members.ports.end(), {source, is_mlp ? node : graph.sources() + destination});
  }
  for (std::vector<Index>* set : {&members.components, &members.ports}) {
    std::ranges::sort(*set);
    set->erase(std::ranges::unique(*set).begin(), set->end());
  }
  return members;
}

Json ratio(double part, double whole) {
  return whole > 0 ? Json(part / whole) : Json();
}

/// The intersection and the union of the circuits added so far.
class Overlap {
 public:
  explicit Overlap(Index all_edges) : all_edges_(all_edges) {}

  Overlap& add(const Members& members) {
    edges_.add(members.edges);
    components_.add(members.components);
    ports_.add(members.ports);
    const double density = static_cast<double>(members.edges.size()) / all_edges_;
    chance_in_all_ *= density;
    chance_in_none_ *= 1 - density;
    return *this;
  }

  Json to_json() const {
    return {{"intersection", edges_.in_all.size()},
            {"union", edges_.in_any.size()},
            {"iou", edges_.iou()},
            {"chance_iou", ratio(chance_in_all_, 1 - chance_in_none_)},
            {"node_iou", components_.iou()},
            {"node_iou_qkvo", ports_.iou()}};
  }

 private:
  struct Sets {
    void add(const std::vector<Index>& set) {
      std::vector<Index> all;
      std::vector<Index> any;
      std::ranges::set_intersection(is_first ? set : in_all, set, std::back_inserter(all));
      std::ranges::set_union(in_any, set, std::back_inserter(any));
      *this = {std::move(all), std::move(any), false};
    }
    Json iou() const { return ratio(std::ssize(in_all), std::ssize(in_any)); }

    std::vector<Index> in_all, in_any;
    bool is_first = true;
  };

  Index all_edges_;
  Sets edges_, components_, ports_;
  /// For one edge, if each circuit were drawn uniformly at its size.
  double chance_in_all_ = 1;
  double chance_in_none_ = 1;
};

Json describe_circuit(const EdgeGraph& graph, const Members& members) {
  std::vector<Index> attention(graph.shape().layers);
  std::vector<Index> mlp(graph.shape().layers);
  Index logits = 0;
  for (const Index edge : members.edges) {
    const Index destination = graph.destination_of(edge);
    const Index layer = graph.layer_of_destination(destination);
    if (destination == graph.logits()) {
      ++logits;
    } else {
      ++(destination == graph.mlp_destination(layer) ? mlp : attention)[layer];
    }
  }
  return {{"edges", members.edges.size()},
          {"density", ratio(std::ssize(members.edges), graph.edges())},
          {"nodes", members.components.size()},
          {"edges_into", {{"attention", attention}, {"mlp", mlp}, {"logits", logits}}}};
}

}  // namespace

Json describe_overlap(const EdgeGraph& graph, const std::vector<Circuit>& circuits) {
  Json result{{"circuits", Json::array()}, {"pairs", Json::array()}, {"cumulative", Json::array()}};
  std::vector<Members> members;
  Overlap so_far(graph.edges());
  for (const Circuit& circuit : circuits) {
    const Members& added = members.emplace_back(members_of(graph, circuit));
    result["circuits"].push_back(describe_circuit(graph, added));
    result["cumulative"].push_back(so_far.add(added).to_json());
  }
  for (std::size_t a = 0; a < members.size(); ++a) {
    for (std::size_t b = a + 1; b < members.size(); ++b) {
      result["pairs"].push_back(Overlap(graph.edges()).add(members[a]).add(members[b]).to_json());
      result["pairs"].back().update({{"a", a}, {"b", b}});
    }
  }
  result.update(so_far.to_json());
  return result;
}

}  // namespace mechgraph
