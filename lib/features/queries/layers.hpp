#pragma once

#include "features/queries/run_matches.hpp"
#include "features/results/lineage.hpp"
#include "job/output.hpp"

// Each kind of hook is followed apart: the residual stream, `hook_z`, `hook_mlp_out`, each kind of transcoder, and so
// on. A family is `merged` from, or `splits` into, several linked families. It is `split` from, or `merges` into, one
// that has other links too. A small family can never be shown to be born or to end, nor can any where few of the
// layer's features have a mutual match.

namespace mechgraph {

/// Collective. Matches each run of a set with the next of its kind of hook, in the order of their layers, and follows
/// the families through them. Writes both tables of each pair, lineage.csv and lineage.json: into comparisons/ if `out`
/// is the set's folder, and else into `out` itself. The result is on the root.
Lineage compare_layers(Output& out, const Path& set, const CompareSettings& settings);

}  // namespace mechgraph
