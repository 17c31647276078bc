#pragma once

#include "base/typed_json.hpp"
#include "engine/edge_graph/circuit.hpp"
#include "job/document/document.hpp"

// How far circuits share edges. docs/files.md describes the keys. The IoU of empty sets is NaN.

namespace mechgraph {

struct EdgeOverlap {
  Index intersection = 0, union_size = 0;
  double iou = 0, chance_iou = 0, layer_chance_iou = 0, node_iou = 0, node_iou_qkvo = 0;
};
// `union_size` has the key "union", which is a keyword of C++.
MECHGRAPH_JSON_AFTER(EdgeOverlap, json["union"] = value.union_size, json.at("union").get_to(value.union_size),
                     intersection, iou, chance_iou, layer_chance_iou, node_iou, node_iou_qkvo)

/// The overlap of the circuits numbered `a` and `b`.
struct EdgeOverlapOfPair : EdgeOverlap {
  std::size_t a = 0, b = 0;
};
MECHGRAPH_JSON_DERIVED(EdgeOverlapOfPair, EdgeOverlap, a, b)

/// The number of edges into each layer's heads and MLP, and into the logits.
struct EdgesInto {
  std::vector<Index> attention, mlp;
  Index logits = 0;
};
MECHGRAPH_JSON(EdgesInto, attention, mlp, logits)

struct CircuitSize {
  Index edges = 0, nodes = 0;
  double density = 0, node_density_qkvo = 0;
  EdgesInto edges_into;
  std::optional<std::string> file;
};
MECHGRAPH_JSON(CircuitSize, edges, nodes, density, node_density_qkvo, edges_into, file)

/// The overlap of all circuits of a set, of each pair, and in `cumulative` of ever more of the first circuits.
struct EdgeOverlapOfSet : EdgeOverlap {
  std::vector<CircuitSize> circuits;
  std::vector<EdgeOverlapOfPair> pairs;
  std::vector<EdgeOverlap> cumulative;
  /// The size of the intersection of all circuits.
  CircuitSize shared;
};
MECHGRAPH_JSON_DERIVED(EdgeOverlapOfSet, EdgeOverlap, circuits, pairs, cumulative, shared)

EdgeOverlapOfSet describe_overlap(const EdgeGraph& graph, const std::vector<Circuit>& circuits);

/// The overlap of all, and with `with_pairs` that of each pair. Empty for a single circuit.
Document edge_overlap_document(const std::vector<std::string>& names, const EdgeOverlapOfSet& overlap, bool with_pairs);

}  // namespace mechgraph
