#pragma once

#include "features/studies/study.hpp"

namespace mechgraph {

/// Collective. The activations of the run's dictionary on a corpus. They are kept in studies/NAME, so that they are
/// collected once.
Activations collect_beside(const StudiedRun& studied, const std::string& name, CorpusSettings corpus,
                           const DeviceMaker& device);

/// The run's features on other activations of its dictionary: a half of its corpus, or another corpus.
class OtherCorpus {
 public:
  /// Collective. Finds the events, with the run's options.
  OtherCorpus(const StudiedRun& studied, Activations activations);

  /// The run's rows of the features that are eligible here too, rising.
  const std::vector<Index>& eligible_rows() const { return eligible_rows_; }
  /// How many features of the whole dictionary are ever nonzero here.
  Index active() const { return active_; }
  const Activations& activations() const { return activations_; }

  /// Collective. This rank's share of the graphs of `rows`, which are among `eligible_rows`, in order.
  std::vector<FeatureGraph> graphs(const std::vector<Index>& rows) const;

 private:
  const StudiedRun* subject_;
  Activations activations_;
  /// The eligible features of this rank's block of the dictionary, with only their events.
  std::vector<FeatureGraph> eligible_;
  std::vector<Index> eligible_rows_;
  Index active_ = 0;
};

}  // namespace mechgraph
