#include "circuits/results/overlap.hpp"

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
  /// The edges into each layer, and last into the logits.
  std::vector<Index> per_layer;
};

Members members_of(const EdgeGraph& graph, const Circuit& circuit) {
  Members members{.edges = circuit.edges(), .per_layer = std::vector<Index>(graph.shape().layers + 1)};
  for (const Index edge : members.edges) {
    const Index source = graph.source_of(edge);
    const Index destination = graph.destination_of(edge);
    const Index node = graph.node_of(destination);
    const bool is_mlp = destination == graph.mlp_destination(graph.layer_of_destination(destination));
    ++members.per_layer[graph.layer_of_destination(destination)];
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

/// The expected intersection over the expected union, if each circuit drew its edges uniformly within each stratum.
class Chance {
 public:
  explicit Chance(std::vector<Index> strata)
      : strata_(std::move(strata)), in_all_(strata_.size(), 1), in_none_(strata_.size(), 1) {}

  void add(const std::vector<Index>& drawn) {
    for (std::size_t i = 0; i < strata_.size(); ++i) {
      const double density = static_cast<double>(drawn[i]) / strata_[i];
      in_all_[i] *= density;
      in_none_[i] *= 1 - density;
    }
  }

  Json iou() const {
    double in_all = 0;
    double in_any = 0;
    for (std::size_t i = 0; i < strata_.size(); ++i) {
      in_all += strata_[i] * in_all_[i];
      in_any += strata_[i] * (1 - in_none_[i]);
    }
    return ratio(in_all, in_any);
  }

 private:
  std::vector<Index> strata_;
  /// The probabilities for one edge of each.
  std::vector<double> in_all_, in_none_;
};

std::vector<Index> edges_per_layer(const EdgeGraph& graph) {
  std::vector<Index> counts(graph.shape().layers + 1);
  for (Index destination = 0; destination < graph.destinations(); ++destination) {
    counts[graph.layer_of_destination(destination)] += graph.edges_into(destination).size();
  }
  return counts;
}

/// The intersection and the union of the circuits added so far.
class Overlap {
 public:
  explicit Overlap(const EdgeGraph& graph) : uniform_({graph.edges()}), by_layer_(edges_per_layer(graph)) {}

  Overlap& add(const Members& members) {
    edges_.add(members.edges);
    components_.add(members.components);
    ports_.add(members.ports);
    uniform_.add({std::ssize(members.edges)});
    by_layer_.add(members.per_layer);
    return *this;
  }

  Json to_json() const {
    return {
        {"intersection", edges_.in_all.size()}, {"union", edges_.in_any.size()},       {"iou", edges_.iou()},
        {"chance_iou", uniform_.iou()},         {"layer_chance_iou", by_layer_.iou()}, {"node_iou", components_.iou()},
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

  Sets edges_, components_, ports_;
  Chance uniform_, by_layer_;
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
  return {
      {"edges", members.edges.size()},
      {"density", ratio(std::ssize(members.edges), graph.edges())},
      {"nodes", members.components.size()},
      {"node_density_qkvo", ratio(std::ssize(members.ports), 2 + graph.shape().layers * (4 * graph.shape().heads + 1))},
      {"edges_into", {{"attention", attention}, {"mlp", mlp}, {"logits", logits}}}};
}

}  // namespace

Json describe_overlap(const EdgeGraph& graph, const std::vector<Circuit>& circuits) {
  Json result{{"circuits", Json::array()}, {"pairs", Json::array()}, {"cumulative", Json::array()}};
  std::vector<Members> members;
  Overlap so_far(graph);
  for (const Circuit& circuit : circuits) {
    const Members& added = members.emplace_back(members_of(graph, circuit));
    result["circuits"].push_back(describe_circuit(graph, added));
    result["cumulative"].push_back(so_far.add(added).to_json());
  }
  for (std::size_t a = 0; a < members.size(); ++a) {
    for (std::size_t b = a + 1; b < members.size(); ++b) {
      result["pairs"].push_back(Overlap(graph).add(members[a]).add(members[b]).to_json());
      result["pairs"].back().update({{"a", a}, {"b", b}});
    }
  }
  result.update(so_far.to_json());
  Circuit shared(graph, !circuits.empty());
  for (const Circuit& circuit : circuits) shared = shared & circuit;
  result["shared"] = describe_circuit(graph, members_of(graph, shared));
  return result;
}

}  // namespace mechgraph
