#include "features/training/trainer.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/zeros.h>

#include <array>
#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "features/dictionary/outliers.hpp"
#include "sources/tensor_files.hpp"

namespace mechgraph {
namespace {

/// Shares of the training over which the learning rate rises from 0, and falls to 0.
constexpr double warm_up = 0.03;
constexpr double cool_down = 0.3;

void sum_over_team(const Team& team, const Tensor& values) {
  if (team.size == 1) return;
  const Tensor host = values.cpu();
  team.sum(elements<float>(host));
  values.copy_(host);
}

}  // namespace

Trainer::Trainer(const PretrainedModel& model, const Hook& hook, const TrainerSettings& settings, Index seed,
                 Index scheduled_tokens, Device device, Team team)
    : d_in_(model.architecture.d_model),
      settings_(settings),
      seed_(seed),
      weights_seed_(static_cast<Index>(Random(seed, model.sha256 + hook.name()).bits())),
      scheduled_tokens_(scheduled_tokens),
      device_(std::move(device)),
      team_(std::move(team)) {}

DictionaryConfig Trainer::config() const {
  return {.kind = DictionaryConfig::Kind::topk,
          .d_in = d_in_,
          .d_sae = settings_.latents,
          .top_k = settings_.k,
          .skips_outliers = true};
}

void Trainer::clear(Index tokens) {
  buffer_.reset();  // so that two are never held at once
  buffer_ = at::empty({tokens, d_in_}, at::TensorOptions(torch_device(device_)).dtype(at::kFloat));
  if (buffer_.is_cpu()) prefer_huge_pages(buffer_.data_ptr(), buffer_.nbytes());
  held_ = 0;
}

void Trainer::add(const Tensor& inputs) {
  const Tensor rows = are_ordinary(at::linalg_vector_norm(inputs, 2, 1)).nonzero().flatten();
  buffer_.narrow(0, held_, rows.size(0)).copy_(inputs.index_select(0, rows));
  held_ += rows.size(0);
}

void Trainer::start(Index tokens) {
  const Tensor inputs = buffer_.narrow(0, 0, held_);
  const Tensor moments = at::cat({at::linalg_vector_norm(inputs, 2, 1).square().sum().view({1}), inputs.sum(0)});
  sum_over_team(team_, moments);
  scale_ = 1 / std::sqrt(moments[0].item<double>() / tokens);
  const Tensor mean = moments.slice(0, 1).mul(scale_ / tokens);
  variance_ = 1 - mean.square().sum().item<double>();
  learner_ = std::make_unique<TopKLearner>(mean, settings_.latents, settings_.k, weights_seed_, device_);
}

double Trainer::rate() const {
  const double done = (static_cast<double>(tokens_seen_) + 0.5 * settings_.batch) / scheduled_tokens_;
  return settings_.learning_rate * std::clamp(std::min(done / warm_up, (1 - done) / cool_down), 0.01, 1.0);
}

void Trainer::learn(Index tokens, const std::function<void(Index, double)>& on_step) {
  // The buffers lack the masked tokens and the outliers.
  const Index all_held = tokens == 0 || has_learnt(tokens) ? 0 : team_.count(held_);
  if (all_held == 0) {
    tokens_seen_ += tokens;
    return;
  }
  if (!learner_) start(all_held);
  TopKLearner& learner = *learner_;
  const Tensor order =
      to_tensor(Random(seed_, "batches", tokens_seen_ * team_.size + team_.rank).permutation(held_), device_);
  const Index steps = ceil_div(tokens, settings_.batch);
  for (Index step = 0; step < steps; ++step) {
    // Each rank gives in proportion to what it holds, so that all run out together.
    const Tensor rows = order.slice(0, held_ * step / steps, held_ * (step + 1) / steps);
    const Index batch = tokens * (step + 1) / steps - tokens * step / steps;
    if (has_learnt(batch)) {
      tokens_seen_ += batch;
      continue;
    }
    auto squared_error = static_cast<float>(learner.backward(buffer_.index_select(0, rows).mul_(scale_), batch));
    team_.sum({&squared_error, 1});
    if (!std::isfinite(squared_error))
      throw AgreedFailure("the training loss is not finite. Lower --train.learning-rate");
    sum_over_team(team_, learner.gradient());
    learner.step(rate());
    tokens_seen_ += batch;
    on_step(batch, 1 - squared_error / (batch * variance_) * tokens / all_held);
  }
}

void Trainer::save_checkpoint(const Target& safetensors) const {
  if (!learner_) return;
  // The file holds only floats, so these go in as their bits.
  const auto counters = std::bit_cast<std::array<float, 6>>(
      std::array{static_cast<double>(std::max(tokens_seen_, resumed_at_)), scale_, variance_});
  std::vector<NamedFloats> arrays{{"counters", {6}, counters}};
  std::vector<Tensor> on_host = learner_->state();
  for (Tensor& tensor : on_host) {
    tensor = tensor.cpu();
    arrays.push_back({std::to_string(arrays.size()), {tensor.numel()}, elements<float>(tensor)});
  }
  write_safetensors(safetensors, arrays);
}

void Trainer::resume(const Path& safetensors) {
  std::optional<SafetensorsFile> file;
  std::array<float, 6> bits{};
  team_.on_root([&] {
    file.emplace(safetensors).require_shape("counters", {6});
    file->read("counters", std::as_writable_bytes(std::span(bits)));
  });
  team_.broadcast(bits);
  const auto counters = std::bit_cast<std::array<double, 3>>(bits);
  resumed_at_ = static_cast<Index>(counters[0]);
  scale_ = counters[1];
  variance_ = counters[2];
  const Tensor mean = at::zeros({d_in_}, at::TensorOptions(torch_device(device_)).dtype(at::kFloat));
  learner_ = std::make_unique<TopKLearner>(mean, settings_.latents, settings_.k, weights_seed_, device_);
  Index number = 0;
  for (const Tensor& tensor : learner_->state()) {
    Tensor stored = at::empty({tensor.numel()}, at::kFloat);
    team_.on_root([&] { stored = load_tensor(file.value(), std::to_string(++number), {tensor.numel()}); });
    team_.broadcast(elements<float>(stored));
    tensor.copy_(stored.view(tensor.sizes()));
  }
}

DictionaryWeights Trainer::finish() {
  if (!learner_) throw AgreedError("every token of the corpus is masked. Check --corpus.mask-token");
  buffer_.reset();
  // Scaling a TopK dictionary's input and biases alike scales its codes, and selects the same features.
  const DictionaryWeights learned = std::exchange(learner_, nullptr)->weights();
  return {learned.encoder.cpu().contiguous(), learned.encoder_bias.div(scale_).cpu(), learned.decoder.cpu().clone(),
          learned.decoder_bias.div(scale_).cpu()};
}

}  // namespace mechgraph
