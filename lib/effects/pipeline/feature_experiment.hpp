#pragma once

#include "dictionary_set/choice/chosen_dictionaries.hpp"
#include "effects/pipeline/task_feature_settings.hpp"
#include "engine/effects/feature_ablation.hpp"
#include "job/output.hpp"

namespace mechgraph {

/// A model with its dictionaries, and a task: what `circuit features` measures on. Every member that is not const is
/// collective, unless it says otherwise.
class FeatureExperiment {
 public:
  /// Fetches and checks all inputs, but loads no weights.
  FeatureExperiment(const Communicator& comm, Device device, TaskFeatureSettings settings);
  FeatureExperiment(const FeatureExperiment&) = delete;
  FeatureExperiment& operator=(const FeatureExperiment&) = delete;

  /// The settings as resolved, which find the same inputs again.
  const TaskFeatureSettings& settings() const { return settings_; }
  const ChosenDictionaries& dictionaries() const { return dictionaries_; }
  const Task& task() const { return task_; }
  /// A hash of all that decides the effects.
  const std::string& fingerprint() const { return fingerprint_; }
  /// Mean ablation takes the corrupt prompts where the task has them.
  bool uses_corrupt() const {
    return settings_.needs_corrupt() || (settings_.ablation == Ablation::mean && task_.has_corrupt());
  }
  /// Whether an ablation changes these prompts' activations. A prompt alone in its length is its own mean.
  bool can_ablate(Ablation ablation, Prompts prompts) const;

  /// The device, with the budget that is left after the weights.
  const Device& device() const { return device_; }
  /// The memory that a batch takes for each token, if its longest prompt has `longest` tokens.
  Index bytes_per_token(Index longest) const;
  /// For a dry run: the model is then taken to get every prompt right.
  void do_without_weights() { has_weights_ = false; }

  /// A split's prompts, sorted by length. There may be none.
  std::vector<Prompt> prompts_of(Split split, std::optional<Index> count);
  /// Cuts the prompts into batches that fit the budget. With `keeps_groups`, prompts that share a mean stay together.
  std::vector<Range> cut(Prompts prompts, bool keeps_groups);
  /// Not collective. Loads the model on the first call.
  PromptModel& model();

  /// Refuses a task that the model does at chance, unless `task.check` is false.
  void check_task();
  /// The mean logit difference under each ablation. The sums are kept in pieces/, under the name `piece`.
  std::vector<double> measure(Output& out, const std::string& piece, Prompts prompts,
                              const std::vector<FeatureAblation>& ablations);

 private:
  /// For each prompt, whether the intact model prefers the good answer.
  std::vector<bool> are_right(Prompts prompts);

  Communicator comm_;
  Device device_;
  TaskFeatureSettings settings_;
  ChosenDictionaries dictionaries_;
  Tokenizer tokenizer_;
  Task task_;
  std::string fingerprint_;
  std::optional<PromptModel> model_;
  bool has_weights_ = true;
};

}  // namespace mechgraph
