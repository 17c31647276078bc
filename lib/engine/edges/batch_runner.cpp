#include "engine/edges/batch_runner.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/empty.h>

#include "engine/edges/edge_budget.hpp"
#include "engine/edges/folded.hpp"

namespace mechgraph {

BatchRunner::BatchRunner(const Checkpoint& checkpoint, const Device& device)
    : graph_(shape_of(checkpoint.architecture())),
      architecture_(checkpoint.architecture()),
      footprint_(MaskedModel::footprint(architecture_, device)),
      device_(device.with(left_beside(footprint_, device.budget))),
      embedding_(checkpoint, device),
      readout_(checkpoint, device),
      engine_(suits_tuned_engine(architecture_, device) ? make_tuned_engine(checkpoint, graph_, device)
                                                        : make_batched_engine(checkpoint, graph_, device)) {}

void BatchRunner::set_ablation(Ablation ablation, const std::vector<float>& means) {
  ablation_ = ablation;
  replacement_ = ablation == Ablation::mean ? to_tensor(means, device_).view({source_entries(), 1, -1}) : Tensor();
}

std::vector<Range> BatchRunner::cut(Prompts prompts, Index parts) const {
  const bool with_corrupt = ablation_ == Ablation::interchange;
  const Index most = most_batch_rows(graph_, footprint_, device_.with(batch_budget()), with_corrupt);
  return cut_into_batches(prompts, with_corrupt, most / parts);
}

void BatchRunner::start_batch(Prompts prompts, bool with_corrupt) {
  batch_ = std::make_unique<Batch>(prompts, with_corrupt);
  require_room_for_rows(batch_->rows(), footprint_, batch_budget());
  ends_ = to_tensor(batch_->ends, device_);
  full_states_.reset();
}

Tensor BatchRunner::embed(const std::vector<TokenId>& tokens) const {
  const Tensor out = at::empty({batch_->rows(), graph_.shape().d_model}, torch_device(device_));
  embedding_.apply(tokens, to_tensor(batch_->positions, device_), out);
  const Tensor for_blocks = embedding_.for_each_block(tokens, out);
  if (!for_blocks.defined()) return centered(out, architecture_);
  const Tensor input = at::cat({centered(out, architecture_), for_blocks.flatten(1)}, 1);
  return at::constant_pad_nd(input,
                             {0, (1 + extra_input_entries(architecture_)) * architecture_.d_model - input.size(1)});
}

Tensor BatchRunner::input_difference() const {
  if (ablation_ == Ablation::zero) return embedded_;
  return embedded_.sub(ablation_ == Ablation::mean ? input_in(replacement_, graph_) : embed(batch_->corrupt));
}

Tensor BatchRunner::sum_outputs(Prompts prompts) {
  start_batch(prompts, false);
  batch_->final_rows = batch_->rows();
  embedded_ = embed(batch_->tokens);
  engine_->load(*batch_, embedded_, {});
  engine_->forward(Gates(graph_.edges(), 1), nullptr);
  return to_tensor(batch_->uses(), device_).matmul(engine_->differences().to(at::kFloat));
}

void BatchRunner::remember(Prompts prompts, bool with_kl) {
  const bool with_corrupt = ablation_ == Ablation::interchange;
  if (!with_corrupt && !with_kl) return;
  if (remembered_.has_all(prompts) && (!with_corrupt || remembered_.outputs.defined()) &&
      (!with_kl || remembered_.targets.defined()))
    return;
  remembered_ = {};
  FullPasses passes;
  Index tokens = 0;
  for (Index i = 0; i < std::ssize(prompts); tokens += std::ssize(prompts[i++].tokens))
    passes.places.try_emplace(prompts[i], i, tokens);
  const Shape outputs{with_corrupt ? tokens : 0, recorded_floats(architecture_, device_)};
  const Shape targets{with_kl ? std::ssize(prompts) : 0, architecture_.vocabulary};
  passes.bytes = (outputs[0] * outputs[1] + targets[0] * targets[1]) * Index{sizeof(float)};
  if (!can_remember(passes.bytes, device_.budget)) return;
  remembered_.bytes = passes.bytes;  // the batches below must fit beside them
  const at::TensorOptions floats(torch_device(device_));
  if (with_corrupt) passes.outputs = at::empty(outputs, floats);
  if (with_kl) passes.targets = at::empty(targets, floats);
  for (const Tensor& kept : {passes.outputs, passes.targets}) {
    if (kept.defined() && kept.is_cpu()) prefer_huge_pages(kept.data_ptr(), kept.nbytes());
  }

  Index token = 0;
  for (const Range range : cut(prompts)) {
    start_batch(prompts.subspan(range.begin, range.size()), with_corrupt);
    embedded_ = embed(batch_->tokens);
    if (with_kl) passes.targets.slice(0, range.begin, range.end).copy_(readout_.log_probabilities(whole_states()));
    if (!with_corrupt) continue;
    // In another batch, any row may be one at which a prompt ends.
    batch_->final_rows = batch_->rows();
    const Tensor found = corrupt_record();
    std::vector<Index> rows;
    for (const Index end : batch_->ends) std::ranges::copy(batch_->contexts[end], std::back_inserter(rows));
    passes.outputs.narrow(0, token, std::ssize(rows)).copy_(found.index_select(0, to_tensor(rows, device_)));
    token += std::ssize(rows);
  }
  remembered_ = std::move(passes);
}

void BatchRunner::load(Prompts prompts, bool with_kl) {
  prompts_.assign(prompts.begin(), prompts.end());
  start_batch(prompts, ablation_ == Ablation::interchange);
  embedded_ = embed(batch_->tokens);
  const bool are_known = remembered_.has_all(prompts);
  target_.reset();
  if (with_kl && are_known && remembered_.targets.defined()) {
    target_ = remembered_.target(prompts, device_);
  } else if (with_kl) {
    full_states_ = whole_states();
    target_ = readout_.log_probabilities(full_states_);
  }
  if (ablation_ == Ablation::interchange) {
    replacement_.reset();  // so that two are never held at once
    replacement_ = are_known && remembered_.outputs.defined() ? remembered_.replacement(prompts, *batch_, device_)
                                                              : corrupt_record();
  }
  engine_->load(*batch_, embedded_, replacement_);
}

Tensor BatchRunner::states(const Gates& gates, const Circuit* wanted) {
  return engine_->forward(gates, wanted).index_select(0, ends_);
}

std::vector<Outcome> BatchRunner::outcomes(const Gates& gates) {
  const bool is_full = std::ranges::count(gates, 1.0F) == std::ssize(gates);
  if (is_full && !full_states_.defined()) {
    full_states_ = whole_states();
    engine_->load(*batch_, embedded_, replacement_);
  }
  const Tensor found = is_full ? full_states_ : states(gates, nullptr);
  const auto differences = to_vector<float>(readout_.logit_differences(prompts_, found).values);
  std::vector<float> kl(differences.size());
  if (target_.defined()) kl = to_vector<float>(readout_.losses(Loss::kl, prompts_, found, target_, false).values);
  std::vector<Outcome> result(differences.size());
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = {differences[i], kl[i]};
  return result;
}

Tensor BatchRunner::summed_loss(const Gates& gates, Loss loss) {
  return readout_.losses(loss, prompts_, states(gates, nullptr), target_, false).values.sum();
}

void BatchRunner::add_gradient(const Gates& gates, const Circuit& wanted, Loss loss, const Tensor& differences,
                               float weight, Gradient& sum) {
  const Readout::Measure losses = readout_.losses(loss, prompts_, states(gates, &wanted), target_, true);
  const Tensor d_final =
      add_to_rows(embedded_.new_zeros({batch_->final_rows, architecture_.d_model}), ends_, losses.d_states);
  const std::vector<float> d_gates = engine_->backward(d_final, differences);
  sum.loss += weight * losses.values.sum().item<double>();
  for (const Index edge : wanted.edges()) sum.gates[edge] += weight * d_gates[edge];
}

void BatchRunner::add_integrated_gradient(const Gates& gates, const Circuit& wanted, Loss loss, Index steps,
                                          Gradient& sum, const std::function<void(const Engine&)>& after_step) {
  engine_->forward(gates, &wanted);
  const Tensor differences = engine_->differences();
  const Tensor path = input_difference();
  // The points start at the replacement, as in EAP-IG. At zero a layer norm is singular, so there they end at the
  // prompt.
  const Index first = replacement_.defined() ? 0 : 1;
  for (Index step = first; step < first + steps; ++step) {
    engine_->load(*batch_, embedded_.sub(path, 1 - static_cast<double>(step) / steps), replacement_);
    add_gradient(gates, wanted, loss, differences, 1.0F / steps, sum);
    if (after_step) after_step(*engine_);
  }
  engine_->load(*batch_, embedded_, replacement_);
}

NodeValues BatchRunner::look_inside(const Gates& gates, const Tensor& embedding, const Tensor& replacement) {
  const Architecture& model = architecture_;
  Batch whole = *batch_;
  whole.final_rows = whole.rows();
  NodeValues inner{.mlp_outputs = embedding.new_empty({model.layers(), whole.rows(), model.d_model}),
                   .patterns = embedding.new_empty({model.layers(), graph_.shape().heads, whole.contexts.total()})};
  if (model.layer_embedding_width() > 0) inner.embedding_outputs = embedding.new_empty(inner.mlp_outputs.sizes());
  for (const BlockSpec& block : model.blocks)
    inner.heads.push_back(embedding.new_empty({whole.rows(), graph_.shape().heads, block.attention()->d_head}));
  engine_->load(whole, embedding, replacement);
  engine_->look_inside(gates, inner);
  engine_->load(*batch_, embedded_, replacement_);
  return inner;
}

}  // namespace mechgraph
