#include "circuits/pipeline/experiment.hpp"

#include <fmt/ranges.h>
#include <set>
#include "base/progress.hpp"
#include "base/strings.hpp"
#include "circuits/analysis/assessment.hpp"
#include "circuits/analysis/ioi_heads.hpp"
#include "circuits/results/circuit_file.hpp"
#include "io/table.hpp"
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

std::vector<Path> ExperimentSettings::input_files() const {
  std::vector<Path> files = exclude;
  if (std::filesystem::is_regular_file(task.name)) files.emplace_back(task.name);
  return files;
}

Experiment::Experiment(const Communicator& comm, Device device, ExperimentSettings settings)
    : comm_(comm),
      device_(std::move(device)),
      settings_(std::move(settings)),
      ablation_(static_cast<Ablation>(comm.agreed([&] { return find_choice(settings_.ablation, ablation_names); }))),
      pretrained_(comm.root_first([&] { return locate_model(settings_.model, HubSettings::for_rank(comm.rank())); })),
      graph_(comm.agreed([&] { return EdgeGraph(shape_of(pretrained_.architecture)); })),
      tokenizer_(comm.agreed([&] { return Tokenizer(pretrained_.tokenizer, pretrained_.architecture.vocabulary); })),
      task_(comm.agreed([&] {
        return Task(settings_.task, tokenizer_, pretrained_.architecture.bos,
                    pretrained_.architecture.positions_within_window());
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

Json setting_record(const PretrainedModel& model, const Task& task, const std::string& ablation, bool needs_corrupt) {
  const std::map<std::string, Index> reasons = task.dropped(needs_corrupt);
  Index dropped = 0;
  for (const auto& reason : reasons) dropped += reason.second;
  return {{"model", {{"name", model.resolved.name}, {"revision", model.resolved.revision}, {"sha256", model.sha256}}},
          {"task",
           {{"name", task.settings().name},
            {"identity", task.identity()},
            {"dropped", dropped},
            {"dropped_because", reasons},
            {"bos", task.settings().prepend_bos == true},
            {"swapped", task.settings().swap_answers == true}}},
          {"ablation", ablation}};
}

Json Experiment::record() const {
  return setting_record(pretrained_, task_, settings_.ablation, ablation_ == Ablation::interchange);
}

bool Experiment::is_gpt2_on_ioi() const {
  return task_.is_ioi() && graph_.shape() == gpt2_small_shape && Path(settings_.model.name).filename() == "gpt2";
}

void Experiment::reserve(Index bytes, std::string_view what) {
  comm_.agree([&] { device_.budget = device_.budget.less(bytes, what); });
}

MaskedModel& Experiment::loaded_model() {
  if (!model_) comm_.agree([&] { model_ = std::make_unique<MaskedModel>(*pretrained_.checkpoint(), device_); });
  return *model_;
}

Prompts Experiment::prompts(Split split) {
  if (prompts_.contains(split)) return prompts_.at(split);
  const Examiner examiner = [&](Prompts candidates) {
    const auto outcomes = evaluate_together(comm_, loaded_model(), candidates, {Gates(graph_.edges(), 1)}, false);
    std::vector<bool> passed;
    std::ranges::copy(outcomes.front(), std::back_inserter(examined_[split]));
    for (const Outcome& outcome : outcomes.front()) passed.push_back(outcome.logit_diff > 0);
    return passed;
  };
  std::vector<Prompt>& found = prompts_[split] =
      task_.prompts(split, examiner, split == Split::train && ablation_ == Ablation::mean ? std::nullopt : enough_);
  // After the split, so that every ablation has the same one.
  if (ablation_ == Ablation::interchange)
    std::erase_if(found, [](const Prompt& prompt) { return prompt.corrupt.empty(); });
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

std::string Experiment::prompt_hashes(Prompts some, std::set<std::string> hashes) const {
  for (const Prompt& prompt : some) hashes.insert(task_.prompt_hash(prompt));
  return fmt::to_string(fmt::join(hashes, " "));
}

std::string Experiment::chance_finding() {
  constexpr Index enough_prompts = 200;
  std::vector<Outcome> outcomes;
  for (const Split split : {Split::validation, Split::train}) {
    if (std::ssize(outcomes) >= 2 * enough_prompts) break;
    const Prompts all = prompts(split);
    std::vector<Prompt> some(all.begin(), all.begin() + std::min(std::ssize(all), enough_prompts));
    for (Prompt& prompt : some) {
      if (settings_.task.swap_answers == true) std::swap(prompt.good, prompt.bad);
    }
    const std::vector<Outcome> found =
        task_.is_filtered() ? examined_[split]
                            : evaluate_together(comm_, loaded_model(), some, {Gates(graph_.edges(), 1)}, false).front();
    outcomes.insert(outcomes.end(), found.begin(), found.end());
  }
  const double share = accuracy(outcomes);
  if (is_clearly_above(share, std::ssize(outcomes), 0.5)) return "";
  return fmt::format("the full model gets {} of {} prompts right, which is not clearly above chance", percentage(share),
                     with_commas(std::ssize(outcomes)));
}

Json Experiment::score(const Evaluator& evaluate, const Circuit& circuit, Split split,
                       const std::optional<Circuit>& unpolished) const {
  Json scores = assess(evaluate.comm, *evaluate.model, evaluate.prompts, circuit, allowed_, unpolished);
  if (examined_.contains(split)) scores["unfiltered_accuracy"] = accuracy(examined_.at(split));
  if (is_gpt2_on_ioi()) scores["ioi_heads"] = recall_ioi_heads(graph_, circuit);
  return scores;
}

std::string describe_setting(const Json& result) {
  const auto text = [&](const char* pointer) { return result.at(Json::json_pointer(pointer)).get<std::string>(); };
  const Index left_out = result.value("left_out", Index{0});
  return fmt::format(
      "model {}, task {}{}, ablation {}{}{}\n", text("/model/name"), text("/task/name"),
      result.value("/task/bos"_json_pointer, false) ? " with BOS" : "", text("/ablation"),
      result.contains("split") ? ", split " + text("/split") : "",
      left_out > 0 ? fmt::format(" (without {} prompts that the search has seen)", with_commas(left_out)) : "");
}

}  // namespace mechgraph
