#pragma once

#include "circuits/pipeline/discover.hpp"
#include "circuits/pipeline/given_circuits.hpp"
#include "io/ini.hpp"

namespace mechgraph {

/// The runs of `circuit discover`, apart from the folder that holds them.
class Search {
 public:
  /// Collective. Checks the inputs, and takes the method's own ablation if none is given.
  Search(const Communicator& comm, const Device& device, DiscoverSettings settings);

  /// Of all but the number of runs, so that a search can be extended.
  const std::string& fingerprint() const { return fingerprint_; }
  std::string checkpoint_fingerprint() const { return fingerprint_.substr(0, 12); }
  /// The method's, and the polish's.
  std::array<std::string, 2> checkpoint_names(Index run) const;
  const Experiment& experiment() const { return given_.experiment; }
  /// The text of config.ini.
  std::string config() const;

  /// Whether a run's file of release 0.1.0 has the edges that this release would find, so that it only needs scoring.
  bool can_reuse(Index run) const;

  /// Collective. Loads the model and draws the prompts. If `is_binding`, refuses a task that the model does at chance.
  void prepare(bool is_binding);

  /// Collective over `team`, after `prepare`. Writes the run's circuit. With `reuse`, its file has the edges.
  void run(const Communicator& team, Index run, const SharedFiles& files, bool reuse);

 private:
  /// A run's circuit, and what else its file records.
  struct Found {
    Discovery discovery;
    std::optional<Circuit> unpolished;
    Json record = Json::object();
  };

  // Collective over `team`.
  Problem problem_of(const Communicator& team, Index run, Prompts training, const Path& folder);
  Discovery discover(const Communicator& team, Index run, const Problem& problem, const SharedFiles& files);
  void polish(Index run, const Problem& problem, const SharedFiles& files, Found& found) const;

  /// With `rename`, these differ from run to run.
  std::vector<Prompt> training_prompts(Index run);

  Origins origins_;
  DiscoverSettings settings_;
  /// With the experiment. It has no files unless the method is "given".
  GivenCircuits given_;
  std::vector<Circuit> avoided_;
  /// Without those that the searches of the given circuits have seen.
  Prompts test_;
  std::string fingerprint_;
  std::string chance_finding_;
};

}  // namespace mechgraph
