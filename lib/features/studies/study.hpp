#pragma once

#include <functional>

#include "engine/compute/device.hpp"
#include "features/studies/studied_run.hpp"

// `grid` rebuilds the graphs for a window of 5, 10 or 15, 30 or 50 top tokens, and a least co-occurrence of 3 or 5.
// `baselines`, `bootstrap`, `stability` and `labels` take the kernels of `kernel.type`, and the others those of the
// run. `stability` leaves out `decoder`, which reads no text, and needs two documents. Without a vocabulary, `cutoffs`,
// `code`, `bootstrap` and `labels` cannot be had.

namespace mechgraph {

/// Collective. Called only when there is text to run the model on.
using DeviceMaker = std::function<Device(Precision)>;

/// Collective. Every rank gets the study's struct of results/results.hpp, as JSON. A study that this run cannot have
/// sets the header's `skipped` instead.
using ComputeStudy = Json(StudiedRun&, StudyHeader&, const DeviceMaker&);
ComputeStudy compute_baselines, compute_grid, compute_cutoffs, compute_code, compute_bootstrap, compute_stability,
    compute_labels;

/// The files of CoNLL-U that the study `labels` reads: those that were given, or else those of the run's corpus.
std::vector<Path> treebanks_of(const StudiedRun& studied);

/// Takes each kernel's entry from the piece at the same place.
template <typename Entry>
ByKernel<Entry> by_kernel(const std::vector<const GraphKernel*>& kernels, const std::vector<Json>& pieces) {
  ByKernel<Entry> entries;
  for (std::size_t k = 0; k < kernels.size(); ++k) entries.add(kernels[k]->name, pieces[k].get<Entry>());
  return entries;
}

inline Json skip(StudyHeader& header, std::string reason) {
  header.skipped = std::move(reason);
  return Json::object();
}

inline Json skip_for_types(StudyHeader& header) {
  return skip(header, "the activations came without a vocabulary.json, so their tokens have no types");
}

}  // namespace mechgraph
