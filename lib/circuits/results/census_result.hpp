#pragma once

#include "circuits/results/scores.hpp"
#include "circuits/results/setting.hpp"

// The result of `circuit census`. docs/circuits.md defines its terms.

namespace mechgraph {

/// An edge that restores a circuit in the place of a necessary one.
struct CensusStandIn {
  std::string edge;
  double accuracy = 0;
};
MECHGRAPH_JSON(CensusStandIn, edge, accuracy)

struct CensusNecessaryEdge {
  std::string edge;
  double accuracy_without = 0;
  /// The best first.
  std::vector<CensusStandIn> stand_ins;
};
MECHGRAPH_JSON(CensusNecessaryEdge, edge, accuracy_without, stand_ins)

struct CensusCircuit {
  Index edges = 0;
  // This field and those below are set only if the model was run.
  std::optional<double> accuracy;
  std::optional<std::vector<CensusNecessaryEdge>> necessary;
  Nullable<ControlScores> interchange;

  std::optional<IoiHeadRecall> ioi_heads;
};
MECHGRAPH_JSON(CensusCircuit, edges, accuracy, necessary, interchange, ioi_heads)

/// In how many circuits an edge occurs, and is necessary.
struct CensusEdge {
  std::string edge;
  Index circuits = 0;
  Nullable<Index> necessary_in;
};
MECHGRAPH_JSON(CensusEdge, edge, circuits, necessary_in)

/// In how many circuits a head or MLP occurs, and its edges in all of them.
struct CensusNode {
  std::string node;
  Index circuits = 0, edges = 0;
};
MECHGRAPH_JSON(CensusNode, node, circuits, edges)

struct CensusResult : GivenSetting {
  std::vector<CensusCircuit> circuits;
  /// The most frequent first, here and in `nodes`.
  std::vector<CensusEdge> edges;
  std::vector<CensusNode> nodes;
  std::vector<Index> edges_in_exactly;
};
MECHGRAPH_JSON_DERIVED(CensusResult, GivenSetting, circuits, edges, nodes, edges_in_exactly)

/// Shows only the first rows of the long tables.
Document census_document(const CensusResult& census);

}  // namespace mechgraph
