#include "features/training/training_progress.hpp"

#include <cmath>
#include <numeric>

namespace mechgraph {

TrainingProgress::TrainingProgress(std::vector<const Trainee*> trainees, Index tokens, Index readings)
    : trainees_(std::move(trainees)),
      bar_("train", "tokens", tokens * trainees_.front()->trainer.passes),
      tokens_left_(trainees_.size(), tokens * trainees_.front()->trainer.passes) {
  const Trainee& deepest = *trainees_.back();
  const Architecture& model = deepest.model.architecture;
  const Index passes = deepest.trainer.passes;
  const double of_model =
      model.flop_per_token(deepest.recipe.hook.blocks_needed(), deepest.recipe.context_size) / 2 * readings;
  // A step takes about twice the encoder's product.
  for (const Trainee* trainee : trainees_)
    learnt_shares_.push_back(2.0 * trainee->trainer.latents * trainee->recipe.hook.width(model) * passes);
  const double whole = std::reduce(learnt_shares_.begin(), learnt_shares_.end(), of_model);
  read_share_ = of_model / whole * passes / readings;
  for (double& share : learnt_shares_) share /= whole;
}

void TrainingProgress::add_learnt(Index member, Index tokens, std::optional<double> explained) {
  const bool is_set = trainees_.size() > 1;
  const std::string whose = is_set ? trainees_[member]->title + ": " : "";
  const std::string fit = explained ? fmt::format("{}explained variance {:.3f}", whose, *explained) : "";
  add(tokens * learnt_shares_[member], fit);
  tokens_left_[member] -= tokens;
  if (is_set && explained && tokens_left_[member] == 0) note(fmt::format("train: {} at its last step", fit));
}

void TrainingProgress::add(double tokens, std::string_view detail) {
  bar_.update(std::llround(done_ += tokens), detail);
}

}  // namespace mechgraph
