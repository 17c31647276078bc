#include "circuits/results/overlap.hpp"

#include <algorithm>

#include "base/strings.hpp"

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

double ratio(double part, double whole) {
  return whole > 0 ? part / whole : NAN;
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

  double iou() const {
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
  /// For one edge of each stratum, the probabilities of being in all circuits and in none.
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

  EdgeOverlap result() const {
    return {std::ssize(edges_.in_all), std::ssize(edges_.in_any), edges_.iou(), uniform_.iou(),
            by_layer_.iou(),           components_.iou(),         ports_.iou()};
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
    double iou() const { return ratio(std::ssize(in_all), std::ssize(in_any)); }

    std::vector<Index> in_all, in_any;
    bool is_first = true;
  };

  Sets edges_, components_, ports_;
  Chance uniform_, by_layer_;
};

CircuitSize size_of(const EdgeGraph& graph, const Members& members) {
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
  return {std::ssize(members.edges),
          std::ssize(members.components),
          ratio(std::ssize(members.edges), graph.edges()),
          ratio(std::ssize(members.ports), 2 + graph.shape().layers * (4 * graph.shape().heads + 1)),
          {attention, mlp, logits}};
}

}  // namespace

EdgeOverlapOfSet describe_overlap(const EdgeGraph& graph, const std::vector<Circuit>& circuits) {
  std::vector<Members> members;
  Overlap so_far(graph);
  EdgeOverlapOfSet result;
  for (const Circuit& circuit : circuits) {
    const Members& added = members.emplace_back(members_of(graph, circuit));
    result.circuits.push_back(size_of(graph, added));
    result.cumulative.push_back(so_far.add(added).result());
  }
  for (std::size_t a = 0; a < members.size(); ++a) {
    for (std::size_t b = a + 1; b < members.size(); ++b)
      result.pairs.push_back({Overlap(graph).add(members[a]).add(members[b]).result(), a, b});
  }
  static_cast<EdgeOverlap&>(result) = so_far.result();
  Circuit shared(graph, !circuits.empty());
  for (const Circuit& circuit : circuits) shared = shared & circuit;
  result.shared = size_of(graph, members_of(graph, shared));
  return result;
}

Document edge_overlap_document(const std::vector<std::string>& names, const EdgeOverlapOfSet& overlap,
                               bool with_pairs) {
  if (names.size() < 2) return {};
  Table table{{"overlap of", "shared edges", "union", "IoU", "by chance", "given the layers", "IoU of heads and MLPs"}};
  const auto add = [&](const std::string& name, const EdgeOverlap& entry) {
    table.push_back({name, with_commas(entry.intersection), with_commas(entry.union_size), percentage(entry.iou),
                     percentage(entry.chance_iou), percentage(entry.layer_chance_iou), percentage(entry.node_iou)});
  };
  if (names.size() > 2 || !with_pairs) add("all", overlap);
  for (const EdgeOverlapOfPair& pair : overlap.pairs) {
    if (with_pairs) add(names[pair.a] + " and " + names[pair.b], pair);
  }
  return Document().table(table);
}

}  // namespace mechgraph
