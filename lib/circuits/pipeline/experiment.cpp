#include "circuits/pipeline/experiment.hpp"

#include <fmt/ranges.h>
#include <set>
#include "circuits/analysis/assessment.hpp"
#include "circuits/analysis/ioi_heads.hpp"
#include "circuits/pipeline/task_check.hpp"
#include "circuits/results/circuit_file.hpp"
#include "job/ranks/partition.hpp"

namespace mechgraph {

Options ExperimentSettings::options() {
  return join({task.options(),
               {choice_option("ablation", ablation, ablation_names,
                              "what an edge that is off carries: interchange, by default if the task has corrupt "
                              "prompts; else mean; or zero, for sheaves"),
                paths_option("exclude", exclude, "a circuit whose edges stay off")},
               model.options(),
               compute.options()});
}

std::vector<Path> ExperimentSettings::input_files() const {
  std::vector<Path> files = exclude;
  if (std::filesystem::is_regular_file(task.name)) files.emplace_back(task.name);
  return files;
}

Experiment::Experiment(const Communicator& comm, Device device, ExperimentSettings settings)
    : comm_(comm),
      device_(std::move(device)),
      settings_(std::move(settings)),
      pretrained_(comm.root_first([&] { return locate_model(settings_.model, HubSettings::for_rank(comm.rank())); })),
      graph_(comm.agreed([&] { return EdgeGraph(shape_of(pretrained_.architecture)); })),
      tokenizer_(comm.agreed([&] { return Tokenizer(pretrained_.tokenizer, pretrained_.architecture.vocabulary); })),
      task_(comm.agreed([&] {
        return Task(settings_.task, tokenizer_, pretrained_.architecture.bos, pretrained_.architecture.max_positions);
      })),
      ablation_(comm.agreed([&] {
        if (settings_.ablation.empty()) settings_.ablation = task_.has_corrupt() ? "interchange" : "mean";
        return static_cast<Ablation>(find_choice(settings_.ablation, ablation_names));
      })),
      allowed_(comm.agreed([&] { return ~read_union(settings_.exclude, graph_); })) {
  comm.broadcast(pretrained_.sha256);
  comm.agree([&] {
    if (ablation_ == Ablation::interchange) task_.require_corrupt();
    for (const std::string& name : settings_.excluded_edges) {
      const std::optional<Index> edge = graph_.find_edge(name);
      if (!edge) bad_input("a circuit's record excludes {}, which is no edge of this model", name);
      allowed_.set(edge.value(), false);
    }
  });
  task_.note_dropped(ablation_ == Ablation::interchange);
  settings_.model = pretrained_.resolved;
  settings_.task = task_.settings();
}

CircuitSetting Experiment::setting() const {
  return setting_of(pretrained_, task_, settings_.ablation, ablation_ == Ablation::interchange);
}

bool Experiment::is_gpt2_on_ioi() const {
  return task_.is_ioi() && graph_.shape() == gpt2_small_shape && Path(settings_.model.name).filename() == "gpt2";
}

void Experiment::reserve(Index bytes, std::string_view what) {
  comm_.agree([&] { device_.budget = device_.budget.less(bytes, what); });
}

MaskedModel& Experiment::loaded_model() {
  if (model_) return *model_;
  require_sound_task(comm_, task_, pretrained_, device_, ablation_);
  comm_.agree([&] { model_ = std::make_unique<MaskedModel>(*pretrained_.checkpoint(), device_); });
  return *model_;
}

Prompts Experiment::prompts(Split split) {
  if (prompts_.contains(split)) return prompts_.at(split);
  const Examiner examiner = [&](Prompts candidates) {
    if (!has_weights_) return std::vector(candidates.size(), true);
    const auto outcomes = evaluate_together(comm_, loaded_model(), candidates, {Gates(graph_.edges(), 1)}, false);
    std::vector<bool> passed;
    std::ranges::copy(outcomes.front(), std::back_inserter(examined_[split]));
    for (const Outcome& outcome : outcomes.front()) passed.push_back(outcome.logit_diff > 0);
    return passed;
  };
  std::vector<Prompt>& found = prompts_[split] =
      task_.prompts(split, examiner, split == Split::train && ablation_ == Ablation::mean ? std::nullopt : enough_);
  // Prompts are dropped after the split, so that every ablation has the same split.
  if (ablation_ == Ablation::interchange)
    std::erase_if(found, [](const Prompt& prompt) { return prompt.corrupt.empty(); });
  comm_.agree([&] {
    if (!found.empty() || split == Split::validation) return;
    bad_input("the task {} has too few different prompts: none is left for the split {}", settings_.task.name,
              split_names[static_cast<std::size_t>(split)]);
  });
  return found;
}

std::vector<float> Experiment::mean_outputs() {
  const bool lacks_training = task_.is_file() && task_.prompts(Split::train, {}).empty();
  const Prompts all = prompts(lacks_training ? Split::all : Split::train);
  const Range mine = BlockPartition{std::ssize(all), comm_.size()}.range(comm_.rank());
  std::vector<float> means = loaded_model().sum_outputs(all.subspan(mine.begin, mine.size()));
  comm_.sum_in_place(means);
  Index positions = 0;
  for (const Prompt& prompt : all) positions += std::ssize(prompt.tokens);
  for (float& value : means) value /= positions;
  return means;
}

MaskedModel& Experiment::model() {
  if (std::exchange(has_ablation_, true)) return *model_;
  const std::vector<float> means = ablation_ == Ablation::mean ? mean_outputs() : std::vector<float>();
  loaded_model().set_ablation(ablation_, means);
  return *model_;
}

void Experiment::prepare_control() {
  if (ablation_ == Ablation::zero && !task_.has_corrupt() && control_means_.empty()) control_means_ = mean_outputs();
}

Evaluator Experiment::evaluator(Split split) {
  return evaluator(prompts(prompts(split).empty() ? Split::train : split));
}

std::string Experiment::prompt_hashes(Prompts some, std::set<std::string> hashes) const {
  for (const Prompt& prompt : some) hashes.insert(task_.prompt_hash(prompt));
  return fmt::to_string(fmt::join(hashes, " "));
}

std::string Experiment::chance_finding() {
  return task_fault(comm_, task_, pretrained_, device_, ablation_);
}

CircuitScores Experiment::score(const Evaluator& evaluate, const Circuit& circuit, Split split,
                                const std::optional<Circuit>& unpolished) const {
  CircuitScores scores =
      assess(evaluate.comm, *evaluate.model, evaluate.prompts, circuit, allowed_, unpolished, control_means_);
  if (examined_.contains(split)) scores.unfiltered_accuracy = accuracy(examined_.at(split));
  if (is_gpt2_on_ioi()) scores.ioi_heads = recall_ioi_heads(graph_, circuit);
  return scores;
}

CircuitSetting setting_of(const PretrainedModel& model, const Task& task, const std::string& ablation,
                          bool needs_corrupt) {
  const std::map<std::string, Index> reasons = task.dropped(needs_corrupt);
  Index dropped = 0;
  for (const auto& reason : reasons) dropped += reason.second;
  const TaskSettings& settings = task.settings();
  return {{model.resolved.name, model.resolved.revision, model.sha256},
          {settings.name, task.identity(), dropped, reasons, settings.prepend_bos == true,
           settings.swap_answers == true, task.answers_as_read()},
          ablation};
}

}  // namespace mechgraph
