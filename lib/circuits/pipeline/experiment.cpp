#include "circuits/pipeline/experiment.hpp"

#include "circuits/analysis/assessment.hpp"
#include "circuits/graph/circuit_file.hpp"
#include "parallel/partition.hpp"

namespace mechgraph {

Options ExperimentSettings::options() {
  return join({task.options(),
               {choice_option("ablation", ablation, ablation_names,
                              "what an edge that is off carries: zero, interchange or mean"),
                paths_option("exclude", exclude, "a circuit whose edges stay off")},
               model.options(),
               compute.options()});
}

Experiment::Experiment(const Communicator& comm, const Device& device, ExperimentSettings settings)
    : comm_(comm),
      device_(device),
      settings_(std::move(settings)),
      ablation_(static_cast<Ablation>(comm.agreed([&] { return find_choice(settings_.ablation, ablation_names); }))),
      pretrained_(comm.root_first([&] { return locate_model(settings_.model, HubSettings::from_environment()); })),
      graph_(comm.agreed([&] { return EdgeGraph(shape_of(pretrained_.architecture)); })),
      tokenizer_(comm.agreed([&] { return Tokenizer(pretrained_.tokenizer, pretrained_.architecture.vocabulary); })),
      task_(comm.agreed([&] {
        return Task(settings_.task, tokenizer_, pretrained_.architecture.bos, pretrained_.architecture.max_positions);
      })),
      allowed_(comm.agreed([&] { return ~read_union(settings_.exclude, graph_); })) {
  if (ablation_ == Ablation::interchange) comm.agree([&] { task_.require_corrupt(); });
  settings_.model = pretrained_.resolved;
  settings_.task = task_.settings();
}

Json Experiment::record() const {
  return {{"model",
           {{"name", settings_.model.name}, {"revision", settings_.model.revision}, {"sha256", pretrained_.sha256}}},
          {"task",
           {{"name", settings_.task.name},
            {"identity", task_.identity()},
            {"dropped", task_.dropped()},
            {"swapped", settings_.task.swap_answers == true}}},
          {"ablation", settings_.ablation}};
}

bool Experiment::is_gpt2_on_ioi() const {
  return task_.is_ioi() && graph_.shape() == gpt2_small_shape && Path(settings_.model.name).filename() == "gpt2";
}

MaskedModel& Experiment::loaded_model() {
  if (!model_) comm_.agree([&] { model_ = std::make_unique<MaskedModel>(pretrained_, device_); });
  return *model_;
}

Prompts Experiment::prompts(Split split) {
  if (prompts_.contains(split)) return prompts_.at(split);
  const Examiner examiner = [&](Prompts candidates) {
    const auto outcomes = evaluate_together(comm_, loaded_model(), candidates, {Gates(graph_.edges(), 1)}, false);
    std::vector<bool> passed;
    for (const Outcome& outcome : outcomes.front()) passed.push_back(outcome.logit_diff > 0);
    return passed;
  };
  const std::vector<Prompt>& found = prompts_[split] = task_.prompts(split, examiner);
  comm_.agree([&] {
    if (!found.empty() || split == Split::validation) return;
    bad_input("the task {} has too few different prompts: none is left for the split {}", settings_.task.name,
              split_names[static_cast<std::size_t>(split)]);
  });
  return found;
}

MaskedModel& Experiment::model() {
  if (std::exchange(has_ablation_, true)) return *model_;
  std::vector<float> means;
  if (ablation_ == Ablation::mean) {
    const Prompts training = prompts(Split::train);
    const Range mine = BlockPartition{std::ssize(training), comm_.size()}.range(comm_.rank());
    means = loaded_model().sum_outputs(training.subspan(mine.begin, mine.size()));
    comm_.sum_in_place(means);
    Index positions = 0;
    for (const Prompt& prompt : training) positions += std::ssize(prompt.tokens);
    for (float& value : means) value /= positions;
  }
  loaded_model().set_ablation(ablation_, means);
  return *model_;
}

Evaluator Experiment::evaluator(Split split) {
  const Prompts chosen = prompts(prompts(split).empty() ? Split::train : split);
  return {comm_, &model(), chosen};
}

}  // namespace mechgraph
