#pragma once

#include "features/pipeline/finished_run.hpp"
#include "features/queries/graphml.hpp"

namespace mechgraph {

// Neither needs MPI.

struct GraphExport {
  GraphKind kind = GraphKind::cooccurrence;
  /// With neither, every feature.
  std::vector<Index> features;
  std::vector<Index> families;

  Options options();
};

/// Writes feature-ID.graphml for each, and returns how many. Those of other graphs in the folder go only with `force`.
Index export_graphs(const FinishedRun& run, const GraphExport& settings, const Destination& out);

/// Writes the kernel's feature map, before it is normalised, as scipy.sparse.save_npz would: a row for each of the
/// run's features, and a column for each key that occurs. The file also has `feature_ids` and `keys`. Returns the
/// columns.
Index export_feature_map(const FinishedRun& run, const GraphKernel& kernel, const Destination& out);

}  // namespace mechgraph
