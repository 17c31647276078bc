#pragma once

#include "circuits/pipeline/experiment.hpp"
#include "circuits/results/search_summary.hpp"
#include "engine/edge_search/methods.hpp"
#include "io/ini.hpp"
#include "job/output.hpp"

namespace mechgraph {

struct SearchJob;

struct DiscoverSettings {
  ExperimentSettings experiment;
  MethodSettings method;
  /// Run r has the seed `seed + r`.
  Index seed = 42;
  Index runs = 1;
  bool repel = false;
  bool rename = false;
  /// Whether to train on `Task::with_twins`. Read only by DiscoGP and the method "given", and only with the task's
  /// loss.
  bool twins = true;
  std::vector<Path> avoid;
  /// The largest IoU allowed with an avoided circuit. Unset for OASR's fixed penalty.
  std::optional<double> max_overlap = 0.03;
  /// For the method "given": run r polishes the circuit r.
  std::vector<Path> given;
  bool any_model = false;
  Index checkpoint_steps = 50;

  Options options();
  void check() const;
  std::vector<Path> input_files() const;

  /// Settles what depends on the method and the ablation, and switches off what this search does not read.
  void resolve(Origins& origins);
  /// The options that affect results.
  Options resolved_options();
};

Path circuit_path(const Path& folder, Index run);

/// Collective. How many of a search's runs the folder lacks. Refuses a folder that `discover_circuits` would.
Index count_due_runs(const Communicator& comm, const SearchJob& search, const Destination& out);

/// Collective. Writes a circuit file for each run, config.ini and summary.json, and returns that on the root. Runs that
/// are finished are skipped, and one that was interrupted resumes.
///
/// With at least as many independent runs as ranks, each rank takes its own. Otherwise all ranks split each batch.
SearchSummary discover_circuits(Output& out, const Device& device, const DiscoverSettings& settings);

}  // namespace mechgraph
