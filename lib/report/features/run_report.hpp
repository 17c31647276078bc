#pragma once

#include "parallel/communicator.hpp"
#include "report/features/explanations.hpp"

namespace mechgraph {

struct RunReportSettings {
  NeuronpediaSettings neuronpedia;
  std::vector<Path> comparisons;

  Options options();
  bool is_given() const { return neuronpedia.is_given() || !comparisons.empty(); }
};

/// Collective. Draws the report of a finished run from its files. The root gets the page's path.
Path write_run_report(const Communicator& comm, const Path& folder, const RunReportSettings& settings = {});

}  // namespace mechgraph
