#pragma once

#include "live/lens/lens_fit.hpp"
#include "live/model/live_model.hpp"

namespace mechgraph {

struct LensSettings {
  Index texts = 8;
  /// The stream after this block and after each later one gets a matrix, beside the dictionaries' hooks.
  std::optional<Index> first_block = 0;
  Index features = 64;
  Index seed = 42;

  Options options();
};

/// The driver of `lens`: one fit for all runs of a set, and for each run its trial and its logits.
class LensJob {
 public:
  /// Collective. Opens the runs' folders, and checks all inputs, but loads no weights. The model must outlive it.
  LensJob(const Communicator& comm, LiveModel& model, LensSettings settings, bool force, Locking locking);

  Precision precision() const { return weights_->precision(); }
  /// Collective. `then` gets each run's output when its files are up to date, and on the root its trial.
  void run(const std::function<void(Index place, Output&, const LensTrial&)>& then);
  /// The dry run.
  JobCost cost(const Machine& machine);

 private:
  Stage trial_stage(Index place);
  /// Makes logits.h5 by the better lens, and finishes the run again.
  void take_up_lens(Index place);

  Communicator comm_;
  LiveModel* model_;
  LensSettings settings_;
  RunModel* weights_;
  LensFit fit_;
  std::deque<Output> outputs_;
};

}  // namespace mechgraph
