#pragma once

#include "features/queries/graphml.hpp"
#include "features/results/feature_choice.hpp"

// The keys of an exported map, by kernel: for `role`, role x 2^32 + token id; for `histogram` and `jaccard`, the token
// id; for `wl-subtree`, the token id or a negative hash of a deeper subtree; for the other `wl-` kernels the bin, plus
// `kernel.bins` for in-edges; for `cooccurrence`, a x `graph.top-tokens` + b; for `decoder`, the dimension.

namespace mechgraph {

struct GraphExport {
  GraphKind kind = GraphKind::cooccurrence;
  FeatureChoice choice;

  Options options();
};

/// Collective. Writes feature-ID.graphml for each chosen feature, and returns how many.
Index export_graphs(Output& out, const RunReader& run, const GraphExport& settings);

/// Writes the kernel's feature map, before it is normalised, as scipy.sparse.save_npz would: a row for each of the
/// run's features, and a column for each key that occurs. The file also has `feature_ids` and `keys`. Returns the
/// columns. `load_decoder` is called for a kernel that reads it, once `out` has been checked. Needs no MPI.
Index export_feature_map(const RunReader& run, const GraphKernel& kernel,
                         const std::function<std::shared_ptr<const Decoder>()>& load_decoder, const Destination& out);

}  // namespace mechgraph
