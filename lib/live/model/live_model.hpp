#pragma once

#include <deque>

#include "features/pipeline/moved_set.hpp"
#include "features/results/catalog.hpp"
#include "live/model/run_model.hpp"
#include "live/model/run_motifs.hpp"

namespace mechgraph {

/// Where a finished run's weights are, and how they are run.
struct LiveSettings {
  MovedWeights moved;
  std::optional<bool> check;
  /// In place of the run's own.
  std::optional<Precision> precision;
  /// Its precision is not read.
  ComputeSettings compute;

  Options options();
  Option precision_option();
  ComputeSettings at(Precision chosen) const;
};

/// A finished run, with what its answers need read once.
class LiveRun {
 public:
  LiveRun(std::string member, const Path& folder);
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;

  /// Within its set; else empty.
  const std::string& name() const { return name_; }
  const RunReader& reader() const { return reader_; }
  Catalog& catalog() { return catalog_ ? *catalog_ : catalog_.emplace(reader_); }
  const RunMotifs& motifs(const MovedWeights& moved) { return motifs_ ? *motifs_ : motifs_.emplace(reader_, moved); }
  /// Refuses an id that the dictionary does not have.
  FeatureId checked_feature(Index feature) const;
  /// Each feature's highest activation in the run, by id.
  const std::vector<float>& highest();
  /// Whether a command has finished the folder anew since it was opened.
  bool is_outdated() const;

 private:
  std::string name_;
  std::filesystem::file_time_type finished_at_;
  RunReader reader_;
  std::optional<Catalog> catalog_;
  std::optional<RunMotifs> motifs_;
  std::vector<float> highest_;
};

/// A run or a set of runs with its weights, which stay loaded from one question to the next. Needs no MPI.
class LiveModel {
 public:
  /// Opens the runs, and neither finds nor loads weights.
  LiveModel(Path folder, LiveSettings settings, DeviceFor device_for);

  const Path& folder() const { return folder_; }
  const LiveSettings& settings() const { return settings_; }
  std::deque<LiveRun>& runs() { return runs_; }
  /// The place of a set's member. An empty name stands for the only run.
  Index place_of(std::string_view member) const;

  /// A run's settings, with its weights where they are now.
  RunSettings settings_of(Index run);
  /// One for each group of runs that share a model and all rules for its input. The first call finds their files, and
  /// refuses other weights than the runs'.
  std::deque<RunModel>& models();
  /// Frees the weights of the others, since each plans with the whole budget.
  RunModel& model_of(Index run);
  /// Frees weights that are too large to wait beside other work.
  void make_room();

  /// Opens the runs again if their files have changed, and then returns true. The weights stay if they are still
  /// theirs.
  bool follow_files();

 private:
  void open_runs();
  /// All that decides `models`.
  std::string weights_identity() const;

  Path folder_;
  LiveSettings settings_;
  DeviceFor device_for_;
  std::deque<LiveRun> runs_;
  std::optional<MovedSet> moved_;
  std::deque<RunModel> models_;
  std::string located_for_;
};

}  // namespace mechgraph
