#include "features/training/trainer.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/zeros.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "engine/dictionary/team_tensors.hpp"
#include "job/migrate/dictionaries.hpp"

namespace mechgraph {
namespace {

/// Shares of the training over which the learning rate rises from 0, and falls to 0.
constexpr double warm_up = 0.03;
constexpr double cool_down = 0.3;

}  // namespace

LearnerShape learner_shape(const Architecture& model, const InputRecipe& recipe, const TrainerSettings& settings) {
  LearnerShape shape{.d_in = recipe.hook.width(model),
                     .d_sae = settings.latents,
                     .k = settings.k,
                     .d_out = recipe.output ? std::optional(recipe.output->width(model)) : std::nullopt,
                     .has_skip = settings.skip == true,
                     .is_by_batch = settings.kind != "topk"};
  if (settings.kind == "matryoshka") shape.inner_widths = {ceil_div(shape.d_sae, 16), ceil_div(shape.d_sae, 4)};
  return shape;
}

DictionaryConfig config_of(const LearnerShape& shape) {
  return {.kind = shape.is_by_batch ? DictionaryConfig::Kind::jumprelu : DictionaryConfig::Kind::topk,
          .d_in = shape.d_in,
          .d_sae = shape.d_sae,
          .top_k = shape.is_by_batch ? std::nullopt : std::optional(shape.k),
          .subtract_decoder_bias = !shape.d_out,
          .skips_outliers = true,
          .d_out = shape.d_out};
}

Trainer::Trainer(const PretrainedModel& model, const InputRecipe& recipe, const TrainerSettings& settings, Index seed,
                 Index scheduled_tokens, Device device, Team team)
    : shape_(learner_shape(model.architecture, recipe, settings)),
      settings_(settings),
      seed_(seed),
      weights_seed_(static_cast<Index>(Random(seed, model.sha256 + recipe.hook.name()).bits())),
      scheduled_tokens_(scheduled_tokens),
      device_(std::move(device)),
      team_(std::move(team)),
      input_scaling_(to_tensor(std::vector<float>(shape_.d_in + 1), device_)) {}

void Trainer::start(const Tensor& buffer, Index tokens) {
  // The mean, and the mean squared norm.
  const auto moments_of = [&](const Tensor& rows) {
    const Tensor sums = at::cat({rows.sum(0), at::linalg_vector_norm(rows, 2, 1).square().sum().view({1})});
    sum_over_team(team_, sums);
    return std::pair{sums.slice(0, 0, -1).div(tokens), sums[-1].item<double>() / tokens};
  };
  const auto [mean, squared_norm] = moments_of(buffer.slice(1, -shape_.output_width()));
  scale_ = 1 / std::sqrt(squared_norm);
  variance_ = 1 - mean.mul(scale_).square().sum().item<double>();
  const auto [input_mean, input_norm] = moments_of(buffer.narrow(1, 0, shape_.d_in));
  // An autoencoder's encoder starts as its decoder, so both sides need one scale.
  const double factor = shape_.d_out ? 1 / std::sqrt(input_norm - input_mean.square().sum().item<double>()) : scale_;
  input_scaling_ = at::cat({input_mean, input_mean.new_full({1}, factor)});
  learner_ = std::make_unique<TopKLearner>(shape_, mean.mul(scale_), weights_seed_, device_, team_);
}

double Trainer::rate() const {
  const double done = (static_cast<double>(tokens_seen_) + 0.5 * settings_.batch) / scheduled_tokens_;
  return settings_.learning_rate * std::clamp(std::min(done / warm_up, (1 - done) / cool_down), 0.01, 1.0);
}

double Trainer::patience() const {
  // An average latent fires once in d_sae / k tokens. A long training can afford far rarer features.
  return std::max(30.0 * shape_.d_sae / shape_.k, 0.01 * scheduled_tokens_);
}

LearnerBatch Trainer::batch_of(const Tensor& rows, Index tokens) const {
  return {rows.narrow(1, 0, shape_.d_in).sub(input_scaling_.slice(0, 0, -1)).mul_(input_scaling_[-1]),
          rows.slice(1, -shape_.output_width()).mul(scale_), tokens};
}

void Trainer::learn(const Tensor& buffer, Index tokens, const std::function<void(Index, double)>& on_step) {
  const Index held = buffer.size(0);
  // The buffers lack the masked tokens and the outliers.
  const Index all_held = tokens == 0 || has_learnt(tokens) ? 0 : team_.count(held);
  if (all_held == 0) {
    tokens_seen_ += tokens;
    return;
  }
  if (!learner_) start(buffer, all_held);
  TopKLearner& learner = *learner_;
  const Tensor order =
      to_tensor(Random(seed_, "batches", tokens_seen_ * team_.size + team_.rank).permutation(held), device_);
  const Index steps = ceil_div(tokens, settings_.batch);
  for (Index step = 0; step < steps; ++step) {
    // Each rank gives in proportion to what it holds, so that all run out together.
    const Tensor rows = order.slice(0, held * step / steps, held * (step + 1) / steps);
    const Index batch = tokens * (step + 1) / steps - tokens * step / steps;
    if (has_learnt(batch)) {
      tokens_seen_ += batch;
      continue;
    }
    const double squared_error = learner.backward(batch_of(buffer.index_select(0, rows), batch));
    if (!std::isfinite(squared_error))
      throw AgreedFailure("the training loss is not finite. Lower --train.learning-rate");
    learner.step(rate(), patience());
    tokens_seen_ += batch;
    on_step(batch, 1 - squared_error / (batch * variance_) * tokens / all_held);
  }
}

void Trainer::save_checkpoint(const std::function<Target()>& safetensors) const {
  if (!learner_) return;
  // The file holds only floats, so these go in as their bits.
  const auto counters = std::bit_cast<std::array<float, 6>>(
      std::array{static_cast<double>(std::max(tokens_seen_, resumed_at_)), scale_, variance_});
  std::vector<NamedFloats> arrays{{"counters", {6}, counters}};
  std::vector<Tensor> on_root;
  for (Index array = 0; array <= TopKLearner::state_arrays; ++array) {
    const Tensor whole = array < TopKLearner::state_arrays ? learner_->state(array) : input_scaling_.cpu();
    if (team_.rank != 0) continue;
    on_root.push_back(whole);
    arrays.push_back({std::to_string(arrays.size()), {whole.numel()}, elements<float>(whole)});
  }
  team_.on_root([&] { write_safetensors(safetensors(), arrays); });
}

void Trainer::resume(const Path& safetensors) {
  std::optional<SafetensorsFile> file;
  std::array<float, 6> bits{};
  team_.on_root([&] { read_checkpoint_array(file.emplace(safetensors), "counters", bits); });
  team_.broadcast(bits);
  const auto counters = std::bit_cast<std::array<double, 3>>(bits);
  resumed_at_ = static_cast<Index>(counters[0]);
  scale_ = counters[1];
  variance_ = counters[2];
  learner_ = std::make_unique<TopKLearner>(shape_, input_scaling_.new_zeros({shape_.output_width()}), weights_seed_,
                                           device_, team_);
  Index number = 0;
  const auto read_next = [&](const Tensor& stored) {
    team_.on_root(
        [&] { read_checkpoint_array(file.value(), std::to_string(++number), elements<float>(stored.zero_())); });
    team_.broadcast(elements<float>(stored));
  };
  for (Index array = 0; array < TopKLearner::state_arrays; ++array) learner_->restore(array, read_next);
  const Tensor scaling = at::zeros(input_scaling_.sizes());
  read_next(scaling);
  input_scaling_.copy_(scaling);
}

DictionaryWeights Trainer::finish() {
  if (!learner_) throw AgreedError("every token of the corpus is masked. Check --corpus.mask-token");
  DictionaryWeights weights = std::exchange(learner_, nullptr)->all_weights();
  // First they are made to take the inputs times `scale_`.
  const Tensor mean = input_scaling_.slice(0, 0, -1).mul(input_scaling_[-1]);
  const Tensor factor = input_scaling_[-1].div(scale_);
  // In its files, an autoencoder subtracts its decoder's bias.
  weights.encoder_bias -= (shape_.d_out ? mean : mean.sub(weights.decoder_bias)).matmul(weights.encoder);
  weights.encoder *= factor;
  if (shape_.is_by_batch) weights.threshold = weights.threshold.div(scale_).cpu();
  if (shape_.has_skip) {
    weights.decoder_bias -= mean.matmul(weights.skip);
    weights.skip = weights.skip.mul(factor).cpu();
  }
  // Scaling a dictionary's input, biases and thresholds alike scales its codes, and selects the same features.
  return {weights.encoder.cpu().contiguous(),
          weights.encoder_bias.div(scale_).cpu(),
          weights.decoder.cpu().clone(),
          weights.decoder_bias.div(scale_).cpu(),
          weights.threshold,
          weights.skip};
}

}  // namespace mechgraph
