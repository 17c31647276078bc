#include "effects/pipeline/feature_experiment.hpp"

#include "base/strings.hpp"
#include "circuits/analysis/assessment.hpp"
#include "circuits/pipeline/experiment.hpp"
#include "circuits/pipeline/task_check.hpp"
#include "effects/pipeline/summed_piece.hpp"
#include "engine/effects/prompt_groups.hpp"
#include "io/hash.hpp"
#include "io/table.hpp"

namespace mechgraph {
namespace {

bool predicts_alone(const PretrainedDictionary& dictionary) {
  if (dictionary.config.is_cross_layer)
    bad_input("{} is one layer of a cross-layer transcoder, which predicts nothing alone", dictionary.description());
  return true;
}

std::string identity_of(Prompts prompts, const std::vector<FeatureAblation>& ablations) {
  Hasher hasher;
  for (const Prompt& prompt : prompts) hasher.add(Json{prompt.tokens, prompt.corrupt, prompt.good, prompt.bad}.dump());
  for (const FeatureAblation& ablation : ablations) {
    hasher.add(ablation_names[static_cast<std::size_t>(ablation.ablation)]);
    for (const auto& [dictionary, part] : ablation.parts)
      hasher.add(fmt::format("{} {}", dictionary, part.error))
          .add(std::string(part.features.begin(), part.features.end()));
  }
  return hasher.finish();
}

}  // namespace

FeatureExperiment::FeatureExperiment(const Communicator& comm, Device device, TaskFeatureSettings settings)
    : comm_(comm),
      device_(std::move(device)),
      settings_(std::move(settings)),
      dictionaries_(comm, settings_.dictionaries, settings_.model, settings_.any_model, predicts_alone),
      tokenizer_(comm.agreed(
          [&] { return Tokenizer(dictionaries_.model().tokenizer, dictionaries_.model().architecture.vocabulary); })),
      task_(comm.agreed([&] {
        const Architecture& model = dictionaries_.model().architecture;
        return Task(settings_.task, tokenizer_, model.bos, model.max_positions);
      })) {
  comm.agree([&] {
    if (settings_.needs_corrupt()) task_.require_corrupt();
    device_.budget = device_.budget
                         .less(PromptModel::weight_bytes(dictionaries_.model().architecture, device_),
                               "the model's weights, both ways")
                         .less(dictionaries_.bytes_on(device_), "the dictionaries");
  });
  task_.note_dropped(uses_corrupt());
  dictionaries_.note_other_start(task_.settings().prepend_bos == true);
  settings_.task = task_.settings();
  settings_.model = dictionaries_.model().resolved;
  settings_.dictionaries = settings_.dictionaries.anchored();
  fingerprint_ = fingerprint_of(
      fmt::format("{} {} {}", dictionaries_.fingerprint(), task_.fingerprint(), uses_corrupt()),
      join({without(settings_.effect_options(), {"task", "task.check"}), {settings_.compute.precision_option()}}));
}

PromptModel& FeatureExperiment::model() {
  if (model_) return *model_;
  const auto checkpoint = dictionaries_.model().checkpoint();
  return model_.emplace(*checkpoint, dictionaries_.load(*checkpoint, device_), device_);
}

Index FeatureExperiment::bytes_per_token(Index longest) const {
  return PromptModel::bytes_per_token(dictionaries_.model().architecture, std::ssize(dictionaries_.members()), longest,
                                      device_);
}

std::vector<Range> FeatureExperiment::cut(Prompts prompts, bool keeps_groups) {
  const Index per_token = bytes_per_token(std::ssize(prompts.back().tokens));
  // Batches are smaller than those of text, since a batch's tape is written and read hundreds of times.
  std::vector<Range> batches =
      cut_prompts(prompts, device_.budget.rows(per_token, device_.traits().batch_tokens / 4), keeps_groups);
  comm_.agree([&] {
    for (const Range batch : batches) {
      const Index tokens = batch.size() * std::ssize(prompts[batch.end - 1].tokens);
      device_.budget.less(tokens * per_token, fmt::format("the gradients of {} tokens in one batch", tokens));
    }
  });
  return batches;
}

std::vector<bool> FeatureExperiment::are_right(Prompts prompts) {
  if (prompts.empty() || !has_weights_) return std::vector(prompts.size(), true);
  const std::vector<Prompt> sorted = sorted_by_length(prompts);
  const std::vector<Range> batches = cut(sorted, false);
  std::vector<float> differences(sorted.size());
  comm_.agree([&] {
    for (Index i = comm_.rank(); i < std::ssize(batches); i += comm_.size())
      std::ranges::copy(model().logit_differences(Prompts(sorted).subspan(batches[i].begin, batches[i].size())),
                        &differences[batches[i].begin]);
  });
  comm_.sum_in_place(differences);
  std::map<Prompt, bool> is_right;
  for (std::size_t i = 0; i < sorted.size(); ++i) is_right[sorted[i]] = differences[i] > 0;
  std::vector<bool> passed;
  for (const Prompt& prompt : prompts) passed.push_back(is_right.at(prompt));
  return passed;
}

std::vector<Prompt> FeatureExperiment::prompts_of(Split split, std::optional<Index> count) {
  std::vector<Prompt> all = task_.prompts(split, [&](Prompts candidates) { return are_right(candidates); }, count);
  if (uses_corrupt()) std::erase_if(all, [](const Prompt& prompt) { return prompt.corrupt.empty(); });
  for (Prompt& prompt : all) {
    if (!uses_corrupt()) prompt.corrupt.clear();
  }
  return sorted_by_length(first_prompts(all, count));
}

bool FeatureExperiment::can_ablate(Ablation ablation, Prompts prompts) const {
  if (ablation == Ablation::zero || uses_corrupt()) return true;
  std::map<std::size_t, Index> of_length;
  for (const Prompt& prompt : prompts) ++of_length[prompt.tokens.size()];
  const Index alone = std::ranges::count_if(of_length, [](const auto& count) { return count.second == 1; });
  return ablation == Ablation::mean && 2 * alone <= std::ssize(prompts);
}

void FeatureExperiment::check_task() {
  require_sound_task(comm_, task_, dictionaries_.model(), device_, settings_.ablation);
}

std::vector<double> FeatureExperiment::measure(Output& out, const std::string& piece, Prompts prompts,
                                               const std::vector<FeatureAblation>& ablations) {
  const std::vector<Range> batches =
      cut(prompts, std::ranges::count(ablations, Ablation::mean, &FeatureAblation::ablation) > 0);
  const auto start = [&](Index i) {
    const auto batch = std::make_shared<BatchAblations>(model(), prompts.subspan(batches[i].begin, batches[i].size()));
    return [&, batch](Index job, std::span<double> own) { own[job] += batch->measure(ablations[job]); };
  };
  const Index count = std::ssize(ablations);
  std::vector<double> sums = sum_over_batches(
      out, {piece, sha256(fingerprint_ + identity_of(prompts, ablations)), count, ResultFolder::presentation()},
      {batches, count, start});
  for (double& sum : sums) sum /= std::ssize(prompts);
  return sums;
}

}  // namespace mechgraph
