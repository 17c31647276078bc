#pragma once

#include "attribution/groups/grouped_graph.hpp"

namespace mechgraph {

/// How circuit-tracer's files number a feature of any layer: by Cantor's pairing.
constexpr Index tracer_number(Index layer, Index feature) {
  return (layer + feature) * (layer + feature + 1) / 2 + feature;
}

/// A pruned graph in the format of circuit-tracer, which Neuronpedia reads too.
class TracerGraph {
 public:
  /// `described` is its SLUG.groups.json.
  TracerGraph(const GroupedGraph& grouped, const Json& described);

  /// Each is a label, and then the ids of the members that are pinned.
  const Json& supernodes() const { return view_.at("supernodes"); }
  Index bytes() const { return std::ssize(nodes_) + std::ssize(links_); }
  void write(const Target& target, const Json& metadata) const;

 private:
  Json view_;
  /// As JSON, since the links can be millions.
  std::string nodes_, links_;
};

/// For circuit-tracer's viewer, which then finds the features' details in the folder. `described` is as above.
Json local_metadata(const Json& described);

/// For Neuronpedia, which knows the model by this id. `details` is empty, or where the user hosts the folder features/.
Json neuronpedia_metadata(const Json& described, const std::string& model, const std::string& details);

}  // namespace mechgraph
