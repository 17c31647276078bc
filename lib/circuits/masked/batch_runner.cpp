#include "circuits/masked/batch_runner.hpp"

#include <ATen/ops/empty.h>

#include "circuits/masked/folded.hpp"
#include "circuits/masked/table.hpp"

namespace mechgraph {
namespace {

/// What a batch's tables may take: 700 rows of GPT-2 small.
constexpr Index batch_bytes = 1'300'000'000;

}  // namespace

BatchRunner::BatchRunner(const Checkpoint& checkpoint, const Device& device)
    : graph_(shape_of(checkpoint.architecture())),
      architecture_(checkpoint.architecture()),
      device_(device),
      embedding_(checkpoint, device),
      readout_(checkpoint, device),
      engine_(device.is_tuned() && graph_.shape().d_model % simd_lanes == 0 && !architecture_.qk_norm
                  ? make_tuned_engine(checkpoint, graph_, device)
                  : make_batched_engine(checkpoint, graph_, device)) {}

void BatchRunner::set_ablation(Ablation ablation, const std::vector<float>& means) {
  ablation_ = ablation;
  replacement_ = ablation == Ablation::mean ? to_tensor(means, device_).view({graph_.sources(), 1, -1}) : Tensor();
}

std::vector<Range> BatchRunner::cut(Prompts prompts) const {
  const bool with_corrupt = ablation_ == Ablation::interchange;
  const Index entries = graph_.destinations() + graph_.sources() * (with_corrupt ? 2 : 1);
  const Index rows = batch_bytes / (entries * graph_.shape().d_model * Index{sizeof(float)});
  return cut_into_batches(prompts, with_corrupt, std::clamp<Index>(rows, 1, 2048));
}

Tensor BatchRunner::embed(const std::vector<TokenId>& tokens) const {
  const Tensor out = at::empty({batch_->rows(), graph_.shape().d_model}, torch_device(device_));
  embedding_.apply(tokens, to_tensor(batch_->positions, device_), out);
  return centered(out, architecture_);
}

Tensor BatchRunner::full_outputs(const Tensor& embedding) {
  engine_->load(*batch_, embedding, {});
  engine_->forward(Gates(graph_.edges(), 1), true);
  return engine_->differences();
}

Tensor BatchRunner::sum_outputs(Prompts prompts) {
  batch_ = std::make_unique<Batch>(prompts, false);
  batch_->final_rows = batch_->rows();
  // A shared row counts once for each prompt that has it.
  std::vector<float> uses(batch_->rows());
  for (const Index end : batch_->ends) {
    for (const Index row : batch_->contexts[end]) ++uses[row];
  }
  return to_tensor(uses, device_).matmul(full_outputs(embed(batch_->tokens)).to(at::kFloat));
}

void BatchRunner::load(Prompts prompts, bool with_kl) {
  prompts_.assign(prompts.begin(), prompts.end());
  batch_ = std::make_unique<Batch>(prompts, ablation_ == Ablation::interchange);
  ends_ = to_tensor(batch_->ends, device_);
  embedded_ = embed(batch_->tokens);
  target_.reset();
  if (with_kl) {
    engine_->load(*batch_, embedded_, {});
    target_ = readout_.log_probabilities(states(Gates(graph_.edges(), 1), false));
    // The engine is loaded as it should be, and already has the full model's results.
    if (ablation_ == Ablation::zero) return;
  }
  if (ablation_ == Ablation::interchange) {
    replacement_.reset();  // so that two are never held at once
    replacement_ = full_outputs(embed(batch_->corrupt));
  }
  engine_->load(*batch_, embedded_, replacement_);
}

Tensor BatchRunner::states(const Gates& gates, bool complete) {
  return engine_->forward(gates, complete).index_select(0, ends_);
}

std::vector<Outcome> BatchRunner::outcomes(const Gates& gates) {
  const Tensor found = states(gates, false);
  const auto differences = to_vector<float>(readout_.logit_differences(prompts_, found));
  std::vector<float> kl(differences.size());
  if (target_.defined()) kl = to_vector<float>(readout_.losses(Loss::kl, prompts_, found, target_, false).values);
  std::vector<Outcome> result(differences.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = {differences[i], kl[i]};
  return result;
}

double BatchRunner::summed_loss(const Gates& gates, Loss loss) {
  return readout_.losses(loss, prompts_, states(gates, false), target_, false).values.sum().item<double>();
}

void BatchRunner::add_gradient(const Gates& gates, Loss loss, const Tensor& differences, float weight, Gradient& sum) {
  const Readout::Losses losses = readout_.losses(loss, prompts_, states(gates, true), target_, true);
  const Tensor d_final =
      embedded_.new_zeros({batch_->final_rows, embedded_.size(1)}).index_add_(0, ends_, losses.d_states);
  const std::vector<float> d_gates = engine_->backward(d_final, differences);
  sum.loss += weight * losses.values.sum().item<double>();
  for (std::size_t edge = 0; edge < d_gates.size(); ++edge) sum.gates[edge] += weight * d_gates[edge];
}

void BatchRunner::add_integrated_gradient(const Gates& gates, Loss loss, Index steps, Gradient& sum) {
  engine_->forward(gates, true);
  const Tensor differences = engine_->differences();
  const Tensor path = replacement_.defined() ? embedded_.sub(replacement_[0]) : embedded_;
  // The points start at the replacement, as in EAP-IG. At zero a layer norm is singular, so there they end at the
  // prompt.
  const Index first = replacement_.defined() ? 0 : 1;
  for (Index step = first; step < first + steps; ++step) {
    engine_->load(*batch_, embedded_.sub(path, 1 - static_cast<double>(step) / steps), replacement_);
    add_gradient(gates, loss, differences, 1.0F / steps, sum);
  }
}

}  // namespace mechgraph
