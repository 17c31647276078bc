#pragma once

#include <optional>

#include "base/options.hpp"
#include "circuits/analysis/evaluator.hpp"

namespace mechgraph {

struct NecessitySettings {
  double drop = 0.1;
  std::optional<Index> screen = 32;
  Index candidates = 8;

  Options options();
};

struct EdgeTrial {
  Index edge;
  double accuracy;
};

struct NecessaryEdge {
  Index edge;
  double accuracy_without;
  /// Edges that restore the circuit when added in its place, the best first.
  std::vector<EdgeTrial> stand_ins;
};

struct Necessity {
  double accuracy = 0;
  /// The most harmful first.
  std::vector<NecessaryEdge> edges;
};

/// Collective. The edges without which `circuit` loses `drop` of accuracy or more. A stand-in brings it back within
/// half of that. It is sought among the edges with the same source or destination, in those of `others` that lack the
/// edge.
///
/// Each change is first tried on `screen` prompts that the circuit gets right, and only the promising ones on all.
Necessity find_necessary_edges(const Evaluator& evaluate, const Circuit& circuit, const std::vector<Circuit>& others,
                               const NecessitySettings& settings);

}  // namespace mechgraph
