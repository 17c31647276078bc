#pragma once

#include <functional>

#include "circuits/results/circuit_file.hpp"
#include "circuits/results/overlap.hpp"

namespace mechgraph {

/// Circuit files that are read without a model.
struct CircuitSet {
  std::vector<Path> paths;
  EdgeGraph graph;
  std::vector<Circuit> circuits;
  /// What mechgraph recorded in each file.
  std::vector<CircuitRecord> records;
  /// For each file, the score of every edge. Empty for a file that has no scores.
  std::vector<std::vector<float>> scores;

  /// The result of `describe_overlap`, with each circuit's `file` filled in.
  EdgeOverlapOfSet overlap() const;
};

/// The graph is that of the first file that records one. If none does, `fallback` gives it, and without that it is
/// GPT-2 small's.
CircuitSet read_circuits(const std::vector<Path>& paths, const std::function<GraphShape()>& fallback = {});

/// The stems of the files, with as many folders as it takes to tell them apart.
std::vector<std::string> circuit_names(const std::vector<Path>& paths);

}  // namespace mechgraph
