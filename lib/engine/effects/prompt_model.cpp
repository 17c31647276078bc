#include "engine/effects/prompt_model.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/where.h>
#include <ATen/ops/zeros_like.h>

#include "engine/effects/code_algebra.hpp"
#include "engine/effects/prompt_groups.hpp"

namespace mechgraph {
namespace {

Ragged<TokenId> sequences_of(Prompts prompts, std::vector<TokenId> Prompt::* side) {
  Ragged<TokenId> sequences;
  for (const Prompt& prompt : prompts) sequences.push_back(prompt.*side);
  return sequences;
}

EncodedBatch mean_of(const EncodedBatch& reading, const std::vector<Index>& slots, const Device& device) {
  const Tensor places = to_tensor(slots, device);
  const Tensor sums = add_to_rows(at::zeros_like(reading.values), places, reading.values);
  return {sums.index_select(0, places).div_(places.bincount().index_select(0, places).unsqueeze(1)),
          averaged(reading.codes, slots)};
}

EncodedBatch only_bias(const EncodedBatch& reading, const Tensor& bias, const Device& device) {
  const Tensor is_read = to_tensor(std::vector<Index>(reading.is_read.begin(), reading.is_read.end()), device).ne(0);
  return {at::where(is_read.unsqueeze(1), bias, reading.values), {std::vector<Index>(reading.codes.offsets.size())}};
}

}  // namespace

PromptModel::PromptModel(const Checkpoint& checkpoint, std::vector<PlacedDictionary> dictionaries, const Device& device,
                         Passes passes)
    : layers_(checkpoint.architecture().layers()),
      device_(device),
      transformer_(checkpoint, layers_, device, passes),
      readout_(checkpoint, device),
      dictionaries_(std::move(dictionaries)) {}

Index PromptModel::weight_bytes(const Architecture& model, const Device& device, Passes passes) {
  const Index unembedding = device.traits().is_accelerator ? 0 : model.vocabulary * model.d_model;
  return Transformer::weight_bytes(model, model.layers(), device, passes) + unembedding * Index{sizeof(float)};
}

Index PromptModel::bytes_per_token(const Architecture& model, Index dictionaries, Index longest, const Device& device) {
  // A token takes the streams of two passes, the keys and values of one, and at each dictionary the values, their
  // replacements and a gradient.
  Index widest = model.d_model;
  for (const BlockSpec& block : model.blocks) widest = std::max(widest, block.mixer_width());
  const Index kept = (4 * model.layers() + 2 + 5 * dictionaries) * widest;
  return Transformer::bytes_per_token(model, longest, device) + Transformer::tape_bytes_per_token(model, longest) +
         kept * Index{sizeof(float)};
}

void PromptModel::add_taps(std::vector<Tap>& taps, Index dictionary, const Pass& pass,
                           const Sites::Visit& visit) const {
  dictionaries_[dictionary].sites().add_taps(taps, at::arange(pass.sequences.total(), torch_device(device_)), visit);
}

PromptModel::Metric PromptModel::repeat(const Pass& pass, const PassStart& start, std::vector<Tap> taps, Tape* tape) {
  std::vector<Index> ends;
  for (Index row = 0, tokens = 0; row < pass.sequences.rows(); ++row) {
    tokens += pass.sequences.range(row).size() - (start.unchanged.empty() ? 0 : start.unchanged[row]);
    ends.push_back(tokens - 1);
  }
  Metric metric;
  const auto take = [&](const Tensor& stream) {
    const Tensor last_tokens = to_tensor(ends, device_);
    Norm::Record record;
    const Head& head = readout_.head();
    const auto [values, gradient] =
        readout_.logit_differences(pass.prompts, head.states(stream.index_select(0, last_tokens), &record));
    metric = {values, at::zeros_like(stream).index_copy_(0, last_tokens,
                                                         head.states_backward(record, gradient, /*is_frozen=*/false))};
  };
  if (start.layer == layers_) {
    take(start.stream);
  } else {
    taps.push_back({{layers_ - 1, Hook::Point::resid_post}, take});
    transformer_.forward(pass.sequences, taps, tape, start);
  }
  return metric;
}

std::vector<float> PromptModel::logit_differences(Prompts prompts) {
  return to_vector<float>(repeat({prompts, sequences_of(prompts, &Prompt::tokens)}, {}, {}).values);
}

PromptModel::Pass PromptModel::read(Prompts prompts, std::vector<TokenId> Prompt::* side, Tape* tape) {
  Pass pass{prompts, sequences_of(prompts, side), std::vector<Tensor>(),
            std::vector<EncodedBatch>(dictionaries_.size())};
  const TokenRows rows{pass.sequences.values, to_vector<Index>(positions_of(pass.sequences, {}))};
  const auto keep = [&](const Tensor& stream) { pass.streams.push_back(stream.clone()); };
  std::vector<Tap> taps{{{layers_ - 1, Hook::Point::resid_post}, keep}};
  for (Index layer = 0; layer < layers_; ++layer) taps.push_back({{layer, Hook::Point::resid_pre}, keep});
  for (Index i = 0; i < std::ssize(dictionaries_); ++i) {
    add_taps(taps, i, pass, [&, i](const Tensor& inputs, const Tensor& targets) {
      pass.readings[i] = dictionaries_[i].read(inputs, targets, rows);
      return Tensor();
    });
  }
  pass.metric = repeat(pass, {}, taps, tape);
  return pass;
}

std::vector<EncodedBatch> PromptModel::replacements(const Pass& pass, Ablation ablation) {
  const bool uses_corrupt = ablation != Ablation::zero && std::ranges::none_of(pass.prompts, [](const Prompt& prompt) {
                              return prompt.corrupt.empty();
                            });
  // With a tape, so that a beginning that both prompts share has the same bits in both.
  Tape unused;
  std::vector<EncodedBatch> found =
      uses_corrupt ? read(pass.prompts, &Prompt::corrupt, &unused).readings : pass.readings;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (ablation == Ablation::mean) found[i] = mean_of(found[i], mean_slots(pass.prompts), device_);
    if (ablation == Ablation::zero) found[i] = only_bias(found[i], dictionaries_[i].bias(), device_);
  }
  return found;
}

std::vector<Tensor> PromptModel::gradients(const Metric& metric, const Tape& tape,
                                           const std::vector<Hook>& hooks) const {
  std::vector<Tensor> found(hooks.size());
  std::vector<Tap> taps{
      {{layers_ - 1, Hook::Point::resid_post}, [&](const Tensor& gradient) { gradient.add_(metric.gradient); }}};
  for (std::size_t i = 0; i < hooks.size(); ++i)
    taps.push_back({hooks[i], [&found, i](const Tensor& gradient) { found[i] = gradient[0].clone(); }});
  transformer_.backward(tape, 1, taps);
  return found;
}

}  // namespace mechgraph
