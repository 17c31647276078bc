#include "features/pipeline/cost.hpp"

#include "features/activations/activations.hpp"
#include "features/pipeline/source.hpp"
#include "features/pipeline/summary.hpp"

namespace mechgraph {

double RunCost::analysis_bytes(const RunSettings& settings) const {
  const double features = std::min(d_sae, settings.select.count.value_or(d_sae));
  const GraphSettings& graph = settings.graph;
  constexpr Index roles_and_table_row = 4500;
  const double per_graph = 12 * graph.max_events + 8 * graph.top_tokens * graph.top_tokens + roles_and_table_row;
  const double per_map = 200 + 8 * settings.cluster.dimensions + (settings.kernel.save ? 4 * features : 0);
  return features * (per_graph + std::ssize(settings.kernel.types) * per_map);
}

RunCost check_run(const Communicator& comm, const RunSettings& settings, const Destination& out) {
  const RunFolder folder{out.folder};
  comm.agree([&] {
    settings.check();
    if (!out.folder.empty()) folder.require_no_other_use(run_format, out.force);
  });
  if (!settings.activations.empty()) {
    return {.d_sae = comm.agreed([&] { return read_manifest(parts_folder(settings.activations)).d_sae; })};
  }
  const ActivationSource source(comm, settings);
  const bool finished =
      comm.agreed([&] { return source.inspect(folder.activations(), out.force); }) == CollectionState::finished;
  return {!finished, finished ? 0 : source.estimated_bytes(), source.d_sae()};
}

}  // namespace mechgraph
