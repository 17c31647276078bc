#pragma once

#include "attribute/groups/grouped_graph.hpp"

// Feature f of layer l has the number (l + f)(l + f + 1) / 2 + f. An error whose id in circuit-tracer would also be a
// feature's gets the id error_LAYER_POSITION.

namespace mechgraph {

/// How circuit-tracer's files number a feature of any layer: by Cantor's pairing.
constexpr Index tracer_number(Index layer, Index feature) {
  return (layer + feature) * (layer + feature + 1) / 2 + feature;
}

/// A pruned graph in the format of circuit-tracer, which Neuronpedia reads too.
class TracerGraph {
 public:
  TracerGraph(const GroupedGraph& grouped, const DescribedGraph& described);

  /// For each supernode: its label, and then the ids of its pinned members.
  const std::vector<std::vector<std::string>>& supernodes() const { return supernodes_; }
  Index bytes() const { return std::ssize(nodes_) + std::ssize(links_); }
  void write(const Target& target, const Json& metadata) const;

 private:
  /// Pins the first logits, the leading members of each supernode, and as many of the last tokens as then fit.
  void pin(const GroupedGraph& grouped, const DescribedGraph& described, const std::vector<std::string>& ids);

  std::vector<std::string> pinned_;
  std::vector<std::vector<std::string>> supernodes_;
  /// Kept as JSON text, since there can be millions of links.
  std::string nodes_, links_;
};

/// The metadata for circuit-tracer's viewer, which then finds the features' details in the folder.
Json local_metadata(const DescribedGraph& graph);

/// Where Neuronpedia finds the features of an uploaded graph: at most one of `details` and `source_set`.
struct NeuronpediaUpload {
  NeuronpediaUpload() = default;
  /// `hosted` has each layer's id on Neuronpedia, such as gemma-2-2b/3-gemmascope-transcoder-16k, or an empty text.
  /// Refuses an address that Neuronpedia would not use.
  NeuronpediaUpload(std::string model_id, const std::string& address, const std::vector<std::string>& hosted);

  Json metadata(const DescribedGraph& graph) const;

  /// The model's id on Neuronpedia. Empty if no file for Neuronpedia is wanted.
  std::string model;
  /// Where the user hosts the folder features/.
  std::string details;
  std::string source_set;
};

}  // namespace mechgraph
