#include "features/training/trainer.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/zeros.h>

#include <array>
#include <bit>
#include <cmath>

#include <ATen/ops/empty.h>
#include "base/error.hpp"
#include "features/dictionary/input_reader.hpp"
#include "features/dictionary/outliers.hpp"
#include "features/dictionary/topk_learner.hpp"
#include "features/formats/weight_files.hpp"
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

/// Collective. In two parts, since fp32 counts exactly only to 2^24.
Index count_over_team(const Team& team, Index mine) {
  std::array parts{static_cast<float>(mine >> 12), static_cast<float>(mine & 4095)};
  team.sum(parts);
  return (static_cast<Index>(parts[0]) << 12) + static_cast<Index>(parts[1]);
}

}  // namespace

Options TrainerSettings::options() {
  return {integer_option("train.latents", latents, 1, max_features, "the number of features"),
          integer_option("train.k", k, 1, max_features, "features that are active at each token"),
          integer_option("train.batch", batch, 1, 1 << 20, "tokens per step, over all ranks"),
          number_option("train.learning-rate", learning_rate, 0, 1, "Adam's peak rate"),
          integer_option("train.passes", passes, 1, 10'000, "passes over the corpus"),
          integer_option("train.buffer-tokens", buffer_tokens, 1, Index{1} << 32,
                         "activations that a rank holds and shuffles; a corpus that fits is run only once")};
}

struct Trainer::State {
  InputReader reader;
  Index d_in;
  Buffer memory;
  Tensor buffer;  ///< [tokens, d_in], in that memory
  std::unique_ptr<TopKLearner> learner;
  DictionaryWeights weights;
  std::unique_ptr<Dictionary> dictionary;
};

Trainer::Trainer(const PretrainedModel& model, const InputRecipe& recipe, const TrainerSettings& settings, Index seed,
                 Index scheduled_tokens, const Device& device, Team team)
    : state_(std::make_unique<State>(InputReader(*model.checkpoint(), recipe, device), model.architecture.d_model,
                                     Buffer(device, at::kFloat))),
      settings_(settings),
      seed_(seed),
      weights_seed_(static_cast<Index>(Random(seed, model.sha256 + recipe.hook.name()).bits())),
      scheduled_tokens_(scheduled_tokens),
      device_(device),
      team_(std::move(team)) {}

Trainer::~Trainer() = default;

DictionaryConfig Trainer::config() const {
  return {.kind = DictionaryConfig::Kind::topk,
          .d_in = state_->d_in,
          .d_sae = settings_.latents,
          .top_k = settings_.k,
          .skips_outliers = true};
}

void Trainer::fill(const Ragged<TokenId>& documents, const std::function<void(Index)>& on_batch) {
  state_->buffer = state_->memory.view({documents.total(), state_->d_in});
  Index filled = 0;
  state_->reader.read(documents, [&](const Tensor& inputs) {
    const std::optional<Tensor> rows = ordinary_rows(inputs);
    const Tensor kept = rows ? inputs.index_select(0, *rows) : inputs;
    state_->buffer.narrow(0, filled, kept.size(0)).copy_(kept);
    filled += kept.size(0);
    on_batch(inputs.size(0));
  });
  state_->buffer = state_->buffer.narrow(0, 0, filled);
}

void Trainer::start(Index tokens) {
  const Tensor& inputs = state_->buffer;
  const Tensor moments = at::cat({at::linalg_vector_norm(inputs, 2, 1).square().sum().view({1}), inputs.sum(0)});
  sum_over_team(team_, moments);
  scale_ = 1 / std::sqrt(moments[0].item<double>() / tokens);
  const Tensor mean = moments.slice(0, 1).mul(scale_ / tokens);
  variance_ = 1 - mean.square().sum().item<double>();
  state_->learner = std::make_unique<TopKLearner>(mean, settings_.latents, settings_.k, weights_seed_, device_);
}

double Trainer::rate() const {
  const double done = (static_cast<double>(tokens_seen_) + 0.5 * settings_.batch) / scheduled_tokens_;
  return settings_.learning_rate * std::clamp(std::min(done / warm_up, (1 - done) / cool_down), 0.01, 1.0);
}

void Trainer::learn(Index tokens, const std::function<void(Index, double)>& on_step) {
  // The buffers lack the masked tokens and the outliers.
  const Index all_held = tokens == 0 || has_learnt(tokens) ? 0 : count_over_team(team_, state_->buffer.size(0));
  if (all_held == 0) {
    tokens_seen_ += tokens;
    return;
  }
  if (!state_->learner) start(all_held);
  TopKLearner& learner = *state_->learner;
  const Index held = state_->buffer.size(0);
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
    auto squared_error = static_cast<float>(learner.backward(state_->buffer.index_select(0, rows).mul_(scale_), batch));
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
  if (!state_->learner) return;
  // The file holds only floats, so these go in as their bits.
  const auto counters = std::bit_cast<std::array<float, 6>>(
      std::array{static_cast<double>(std::max(tokens_seen_, resumed_at_)), scale_, variance_});
  std::vector<NamedFloats> arrays{{"counters", {6}, counters}};
  std::vector<Tensor> on_host = state_->learner->state();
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
  const Tensor mean = at::zeros({state_->d_in}, at::TensorOptions(torch_device(device_)).dtype(at::kFloat));
  state_->learner = std::make_unique<TopKLearner>(mean, settings_.latents, settings_.k, weights_seed_, device_);
  Index number = 0;
  for (const Tensor& tensor : state_->learner->state()) {
    Tensor stored = at::empty({tensor.numel()}, at::kFloat);
    team_.on_root([&] { stored = load_tensor(file.value(), std::to_string(++number), {tensor.numel()}); });
    team_.broadcast(elements<float>(stored));
    tensor.copy_(stored.view(tensor.sizes()));
  }
}

void Trainer::finish() {
  if (!state_->learner) throw AgreedError("every token of the corpus is masked. Check --corpus.mask-token");
  // Scaling a TopK dictionary's input and biases alike scales its codes, and selects the same features.
  const DictionaryWeights learned = state_->learner->weights();
  state_->weights = {learned.encoder.contiguous(), learned.encoder_bias.div(scale_), learned.decoder.clone(),
                     learned.decoder_bias.div(scale_)};
  state_->learner.reset();
  state_->dictionary = std::make_unique<Dictionary>(config(), state_->weights, device_);
}

Encoded Trainer::encode(const Ragged<TokenId>& documents) {
  Encoded encoded;
  state_->reader.read(documents, [&](const Tensor& inputs) { encoded.append(state_->dictionary->encode(inputs)); });
  return state_->reader.with_masked_rows(std::move(encoded), documents);
}

void Trainer::save_weights(const Target& safetensors) const {
  write_weights(safetensors, state_->weights);
}

}  // namespace mechgraph
