#pragma once

#include <map>

#include "base/json.hpp"
#include "circuits/analysis/evaluator.hpp"
#include "circuits/tasks/task.hpp"
#include "parallel/communicator.hpp"

namespace mechgraph {

inline const std::vector<std::string> ablation_names{"zero", "interchange", "mean"};

/// What the circuit commands share.
struct ExperimentSettings {
  ComputeSettings compute;
  ModelSettings model;
  TaskSettings task;
  /// Empty for the command's default.
  std::string ablation;
  std::vector<Path> exclude;

  Options options();
};

/// A model, a task and an ablation. Every member that is not const is collective.
class Experiment {
 public:
  /// Finds and checks the inputs, but does not load the weights yet. `settings.ablation` is set.
  Experiment(const Communicator& comm, const Device& device, ExperimentSettings settings);

  /// As resolved: these find the same model and prompts again.
  const ExperimentSettings& settings() const { return settings_; }
  const EdgeGraph& graph() const { return graph_; }
  const Task& task() const { return task_; }
  /// All edges but the excluded ones.
  const Circuit& allowed() const { return allowed_; }
  /// Model, task and ablation, as a circuit file records them.
  Json record() const;
  /// Whether the heads that Wang et al. found apply.
  bool is_gpt2_on_ioi() const;

  /// Refuses a split that is empty, but for validation. The prompts last as long as the experiment.
  Prompts prompts(Split split);
  /// With the ablation set.
  MaskedModel& model();
  /// Where validation is empty, training takes its place.
  Evaluator evaluator(Split split);

 private:
  MaskedModel& loaded_model();

  Communicator comm_;
  Device device_;
  ExperimentSettings settings_;
  Ablation ablation_;
  PretrainedModel pretrained_;
  EdgeGraph graph_;
  Tokenizer tokenizer_;
  Task task_;
  Circuit allowed_;
  std::map<Split, std::vector<Prompt>> prompts_;
  std::unique_ptr<MaskedModel> model_;
  bool has_ablation_ = false;
};

}  // namespace mechgraph
