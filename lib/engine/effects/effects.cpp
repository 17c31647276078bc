#include "engine/effects/effects.hpp"

#include "engine/effects/code_algebra.hpp"

namespace mechgraph {

EffectLayout::EffectLayout(const std::vector<DictionaryConfig>& configs) : logit_difference(all.take_one()) {
  for (const DictionaryConfig& config : configs)
    dictionaries.push_back({all.take(config.d_sae), all.take_one(), all.take(fit_size(config))});
}

BatchEffects::BatchEffects(PromptModel& model, Prompts prompts, Ablation ablation)
    : model_(&model), pass_(model.read(prompts, &intact_)) {
  std::vector<Hook> hooks;
  for (const PlacedDictionary& dictionary : model.dictionaries()) hooks.push_back(dictionary.hook());
  gradients_ = model.gradients(pass_.metric, intact_, hooks);
  intact_.keep_for_unchanged_tokens();
  replacements_ = model.replacements(pass_, ablation);

  std::vector<Index> rows;
  std::vector<Index> last_rows;
  for (Index i = 0; i < std::ssize(prompts); ++i) {
    const Index shared = std::ranges::mismatch(prompts[i].tokens, prompts[i].corrupt).in1 - prompts[i].tokens.begin();
    const Range own = pass_.sequences.range(i);
    unchanged_.push_back(ablation == Ablation::interchange ? std::min(shared, own.size() - 1) : 0);
    for (Index row = own.begin + unchanged_.back(); row < own.end; ++row) rows.push_back(row);
    last_rows.push_back(std::ssize(rows) - 1);
  }
  last_rows_ = to_tensor(last_rows, model.device());
  rows_ = to_tensor(rows, model.device());
}

void BatchEffects::add_gradient(Hook hook, const Tensor& change, const Tensor& sum) {
  // A change at these hooks changes the next block's stream by the same amount, and so has its gradient.
  if (hook.point == Hook::Point::resid_post ||
      (hook.point == Hook::Point::mlp_out && model_->architecture().blocks[hook.layer].ends_with_mlp()))
    hook = {hook.layer + 1};
  const Tensor added = change.index_select(0, rows_);
  const PassStart start{hook.layer, pass_.streams[hook.layer].index_select(0, rows_), unchanged_, &intact_, {},
                        last_rows_};
  if (hook.layer + 1 == std::ssize(pass_.streams)) {
    start.stream.add_(added);
    sum.index_add_(0, rows_, model_->repeat(pass_, start, {}).gradient);
    return;
  }
  const Tap tap{hook, [&](const Tensor& activations) { activations.add_(added); }};
  const PromptModel::Metric metric = model_->repeat(pass_, start, {tap}, &changed_);
  sum.index_add_(0, rows_, model_->gradients(metric, changed_, {hook}).front());
}

void BatchEffects::add(Index dictionary, Index steps, const EffectLayout& layout, std::span<double> sums) {
  if (dictionary == 0) sums[layout.logit_difference] += pass_.metric.values.sum(at::kDouble).item<double>();
  const PlacedDictionary& placed = model_->dictionaries()[dictionary];
  const EncodedBatch& reading = pass_.readings[dictionary];
  const EncodedBatch& replacement = replacements_[dictionary];
  const Tensor difference = reading.values.sub(replacement.values);
  const Tensor gradient = gradients_[dictionary].clone();
  for (Index step = 1; step < steps; ++step)
    add_gradient(placed.hook(), difference.mul(-static_cast<double>(step) / steps), gradient);
  gradient.div_(steps);

  const EffectLayout::OfDictionary& places = layout.dictionaries[dictionary];
  const FeatureTerms terms(code_difference(reading.codes, replacement.codes), placed.decoder(), model_->device());
  PendingSums pending;
  pending.add_inner_product(difference, gradient, sums[places.error]);
  terms.add(gradient, 0, part(sums, places.features), sums[places.error], -1, pending);
  pending.finish();
  reading.add_fit(part(sums, places.fit));
}

}  // namespace mechgraph
