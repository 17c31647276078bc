#pragma once

#include "base/progress.hpp"
#include "features/training/trainee.hpp"

namespace mechgraph {

/// One bar for the model's work and the dictionaries'. Each kind counts by its multiplications, so that the time left
/// holds while they take turns. It shows the tokens of all passes. Each member of a set also gets a line at its end.
class TrainingProgress {
 public:
  /// The model runs over the `tokens` `readings` times. The trainees must outlive this.
  TrainingProgress(std::vector<const Trainee*> trainees, Index tokens, Index readings);

  void add_read(Index tokens) { add(tokens * read_share_, "running the model"); }
  /// `explained` is the explained variance of this step. It is missing for steps that a checkpoint holds.
  void add_learnt(Index member, Index tokens, std::optional<double> explained = {});

 private:
  void add(double tokens, std::string_view detail);

  std::vector<const Trainee*> trainees_;
  Progress bar_;
  std::vector<Index> tokens_left_;
  double read_share_;
  std::vector<double> learnt_shares_;
  double done_ = 0;
};

}  // namespace mechgraph
