#pragma once

#include <optional>

#include "base/version.hpp"
#include "circuits/results/circuit_record.hpp"
#include "engine/edge_graph/circuit.hpp"

// An edge's score is the gate's logit for DiscoGP, the rise of the loss for ACDC, the attribution for EAP, and the
// log-alpha for Edge Pruning. anneal.hpp gives those of annealing. A polish within `discover` leaves the method's
// scores.

namespace mechgraph {

/// EAP-IG's JSON, or a text file with an edge's name in each line.
class CircuitFile {
 public:
  explicit CircuitFile(Path path);

  const Path& path() const { return path_; }
  /// The shape of the model's graph. A list of names has one only if its record does.
  const std::optional<GraphShape>& shape() const { return shape_; }
  /// What mechgraph recorded under the key "mechgraph", or in the comments of a list. Its paths are absolute.
  const CircuitRecord& record() const { return record_; }

  /// Refuses a file of another shape, and a name that is no edge of the graph.
  Circuit circuit(const EdgeGraph& graph) const;
  /// A score for each edge of the graph; 0 for an edge that the file does not list.
  std::vector<float> all_scores(const EdgeGraph& graph) const;
  /// As `all_scores`, but refuses a file in which all scores are equal.
  std::vector<float> scores(const EdgeGraph& graph) const;

 private:
  struct NamedEdge {
    std::string name;
    Index line;  ///< 0 in JSON
    bool is_on = true;
    float score = 0;
  };
  // Both readers return the record as it is stored.
  Json read_graph_json(const JsonFields& file);
  Json read_list();

  void locate_paths();
  /// The graph's number for each of `edges_`.
  std::vector<Index> numbers(const EdgeGraph& graph) const;

  Path path_;
  std::optional<GraphShape> shape_;
  CircuitRecord record_;
  std::vector<NamedEdge> edges_;
};

/// The union of the files' circuits.
Circuit read_union(const std::vector<Path>& files, const EdgeGraph& graph);

/// An edge's name in each line. Comments keep what `record` says of how to score them, with its paths as seen from
/// `folder`.
std::string format_edge_list(const std::vector<std::string>& names, const std::optional<GraphShape>& shape,
                             const CircuitRecord& record, const Path& folder);

/// In EAP-IG's format: every edge is listed, with its score. The record's paths become relative.
void write_circuit(const Target& target, const EdgeGraph& graph, const Circuit& circuit, std::span<const float> scores,
                   const CircuitRecord& record);

}  // namespace mechgraph
