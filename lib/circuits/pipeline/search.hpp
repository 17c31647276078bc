#pragma once

#include "circuits/pipeline/discover.hpp"
#include "circuits/pipeline/given_circuits.hpp"

// The default search trains on up to 2,400 generated prompts, and on no more than `anneal.tokens` of any task, so that
// it can keep the full model's results. A loss that is not finite ends the job, and keeps the checkpoint.

namespace mechgraph {

/// What the runs of `circuit discover` have in common: their settings as resolved, and their inputs.
struct SearchJob {
  /// Collective. Fetches and checks the inputs, but does not load the weights.
  SearchJob(const Communicator& comm, const Device& device, DiscoverSettings unresolved);

  Origins origins;
  DiscoverSettings settings;
  /// Holds the experiment. It has no circuit files unless the method is "given".
  GivenCircuits given;
  std::vector<Circuit> avoided;
  /// A hash of the search's inputs, by their content, and of all its options but the number of runs, so that a search
  /// can be extended. Its summary and each of its circuits record it.
  std::string fingerprint;

  /// Collective. Draws the prompts of all splits, and gives those of the test that no given circuit's search has seen.
  Prompts test_prompts();

  std::string checkpoint_fingerprint() const { return fingerprint.substr(0, 12); }
  /// The names of a run's two checkpoints: the method's and the polish's.
  std::array<std::string, 2> checkpoint_names(Index run) const;
  /// The text of config.ini.
  std::string config() const;
};

}  // namespace mechgraph
