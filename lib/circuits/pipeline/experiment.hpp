#pragma once

#include <map>
#include <set>

#include "base/json.hpp"
#include "circuits/analysis/evaluator.hpp"
#include "circuits/results/setting.hpp"
#include "circuits/tasks/task.hpp"
#include "job/ranks/communicator.hpp"
#include "load/models/pretrained.hpp"

namespace mechgraph {

inline const std::vector<std::string> ablation_names{"zero", "interchange", "mean"};

/// What the circuit commands share.
struct ExperimentSettings {
  ComputeSettings compute;
  ModelSettings model;
  TaskSettings task;
  /// Empty for interchange, or for mean ablation if the task lacks corrupt prompts.
  std::string ablation;
  std::vector<Path> exclude;
  /// More edges to exclude, by name, from the record of a circuit.
  std::vector<std::string> excluded_edges;

  Options options();
  /// The task's file, if it has one, and the excluded circuits.
  std::vector<Path> input_files() const;
};

/// A model, a task and an ablation. The task is checked before the weights are first used: see `require_sound_task`.
/// Every member that is not const is collective.
class Experiment {
 public:
  /// Finds and checks the inputs, but does not load the weights yet.
  Experiment(const Communicator& comm, Device device, ExperimentSettings settings);

  /// The settings as resolved, which find the same model and prompts again.
  const ExperimentSettings& settings() const { return settings_; }
  const EdgeGraph& graph() const { return graph_; }
  const Task& task() const { return task_; }
  const Architecture& architecture() const { return pretrained_.architecture; }
  /// With the budget that `reserve` has left.
  const Device& device() const { return device_; }
  const Tokenizer& tokenizer() const { return tokenizer_; }
  /// All edges but the excluded ones.
  const Circuit& allowed() const { return allowed_; }
  CircuitSetting setting() const;
  /// The hashes of the prompts in `some`, together with `hashes`, parted by spaces.
  std::string prompt_hashes(Prompts some, std::set<std::string> hashes) const;

  /// See `task_fault`.
  std::string chance_finding();

  /// Lets `score` give a sheaf's scores under mean ablation, if the task has no corrupt prompts for interchange.
  void prepare_control();
  /// `assess`, plus the scores that only IOI has.
  CircuitScores score(const Evaluator& evaluate, const Circuit& circuit, Split split,
                      const std::optional<Circuit>& unpolished = {}) const;

  /// Whether the heads that Wang et al. found apply.
  bool is_gpt2_on_ioi() const;

  /// Takes `bytes` from the device's budget. Call it before the model is loaded.
  void reserve(Index bytes, std::string_view what);
  /// Limits the prompts that are drawn for each split, for a caller that uses only the first ones. Not collective.
  void draw_at_most(std::optional<Index> prompts) { enough_ = prompts; }

  /// For a dry run. The model is then taken to get every prompt right, and evaluators have only their prompts.
  void do_without_weights() { has_weights_ = false; }

  /// Refuses an empty split, unless it is validation. The prompts last as long as the experiment.
  Prompts prompts(Split split);
  /// The model, with the experiment's ablation set.
  MaskedModel& model();
  /// Where validation is empty, training takes its place.
  Evaluator evaluator(Split split);
  Evaluator evaluator(Prompts prompts) { return {comm_, has_weights_ ? &model() : nullptr, prompts}; }

 private:
  MaskedModel& loaded_model();
  /// Each source's mean output over the training prompts, or over all if the task is too small to have any.
  std::vector<float> mean_outputs();

  Communicator comm_;
  Device device_;
  ExperimentSettings settings_;
  PretrainedModel pretrained_;
  EdgeGraph graph_;
  Tokenizer tokenizer_;
  Task task_;
  Ablation ablation_;
  Circuit allowed_;
  std::map<Split, std::vector<Prompt>> prompts_;
  /// For a filtered task, the full model's outcomes on all prompts that were drawn, kept or not.
  std::map<Split, std::vector<Outcome>> examined_;
  std::unique_ptr<MaskedModel> model_;
  std::vector<float> control_means_;
  bool has_ablation_ = false;
  bool has_weights_ = true;
  std::optional<Index> enough_;
};

/// If the work `needs_corrupt` prompts, the items without one count as dropped.
CircuitSetting setting_of(const PretrainedModel& model, const Task& task, const std::string& ablation,
                          bool needs_corrupt);

}  // namespace mechgraph
