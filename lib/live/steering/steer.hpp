#pragma once

#include "features/inputs/prompt_file.hpp"
#include "live/steering/steered_features.hpp"

// A piece has up to 64 continuations. A continuation ends after `tokens`, or with the model's end of a text or of its
// turn. Without a strength, it tries 0.25, 0.5, 1, 1.5, 2, 3 and 4.

namespace mechgraph {

/// The driver of `steer`. Its prompts are cut into pieces, which do not depend on the ranks.
class SteeringJob {
 public:
  /// Checks all inputs, but loads no weights. Not collective. The model must outlive it.
  SteeringJob(LiveModel& model, PromptSource source, SteerSettings settings);

  /// Collective. The ranks take the pieces in turn. With a folder, each piece is saved there, and those that it has are
  /// skipped. The root gets the result.
  SteeringResult run(const Communicator& comm, Output* out = nullptr);

  /// The dry run. `preview` may be null.
  JobCost cost(const Machine& machine, Output* preview);
  JobPlan plan();
  Precision precision() const { return weights_->precision(); }

 private:
  std::string fingerprint();
  /// A stage for each piece.
  std::vector<Stage> stages();
  /// The pieces that are still to be made.
  std::vector<Index> due_pieces(Output* out);
  std::span<const SteeredPrompt> prompts_of(Index piece) const;

  LiveModel* model_;
  SteerSettings settings_;
  Path file_;
  SteeredFeatures features_;
  RunModel* weights_;
  /// Without its continuations and figures.
  SteeringResult result_;
  Index piece_prompts_;
};

}  // namespace mechgraph
