#include "engine/dictionary/topk_learner.hpp"

#include <ATen/ops/_embedding_bag_per_sample_weights_backward.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/repeat_interleave.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/zeros_like.h>
#include <array>
#include <cmath>

#include "engine/compute/row_updates.hpp"
#include "engine/compute/torch_encoder.hpp"

namespace mechgraph {
namespace {

/// The starting length of the encoder's rows. Longer ones cost explained variance, and with shorter ones a few latents
/// take over early.
constexpr double first_encoder_length = 0.6;

/// The nonzeros of a code matrix, grouped by feature.
struct ByFeature {
  ByFeature(const CodeMatrix& codes, const Tensor& token_of_nonzero, Index d_sae)
      : order(codes.features.argsort(/*stable=*/true, 0, /*descending=*/false)),
        tokens(token_of_nonzero.index_select(0, order)),
        offsets(codes.features.add(1).bincount({}, d_sae + 1).cumsum(0)) {}

  /// `out` becomes the transpose of the code matrix, with `values` in place of its own, times `rows` [tokens, n].
  void multiply(const Tensor& values, const Tensor& rows, const Tensor& out) const {
    sum_rows_into(rows.contiguous(), tokens, offsets, values.index_select(0, order), out);
  }

  Tensor order, tokens, offsets;
};

}  // namespace

TopKLearner::TopKLearner(const LearnerShape& shape, const Tensor& mean, Index seed, Device device)
    : shape_(shape),
      device_(std::move(device)),
      parameters_(mean.new_zeros({shape.parameters()})),
      gradient_(mean.new_zeros({shape.parameters() + 2})),
      first_moment_(at::zeros_like(parameters_)),
      second_moment_(at::zeros_like(parameters_)),
      steps_(mean.new_zeros({})),
      silences_(mean.new_zeros({shape.d_sae})),
      threshold_(mean.new_zeros({})) {
  const DictionaryWeights start = weights();
  start.decoder.copy_(normal_tensor(start.decoder.sizes().vec(), Random(seed, "decoder")));
  start.decoder.div_(at::linalg_vector_norm(start.decoder, 2, 1, /*keepdim=*/true));
  if (shape.d_out) {
    start.encoder.t().copy_(
        normal_tensor({shape.d_sae, shape.d_in}, Random(seed, "encoder")).div_(std::sqrt(shape.d_in)));
  } else {
    start.encoder.copy_(start.decoder.t());
  }
  start.encoder.mul_(first_encoder_length);
  start.decoder_bias.copy_(mean);
}

DictionaryWeights TopKLearner::unpack(const Tensor& flat) const {
  const auto [d_in, d_sae, d_out] = std::array{shape_.d_in, shape_.d_sae, shape_.output_width()};
  const std::vector<Tensor> parts =
      flat.narrow(0, 0, shape_.parameters())
          .split_with_sizes({d_sae * d_in, d_sae * d_out, d_sae, d_out, shape_.has_skip ? d_in * d_out : 0});
  // The encoder is stored a feature to a row, as its gradient is.
  return {.encoder = parts[0].view({d_sae, d_in}).t(),
          .encoder_bias = parts[2],
          .decoder = parts[1].view({d_sae, d_out}),
          .decoder_bias = parts[3],
          .skip = shape_.has_skip ? parts[4].view({d_in, d_out}) : Tensor()};
}

DictionaryWeights TopKLearner::weights() const {
  DictionaryWeights all = unpack(parameters_);
  if (shape_.d_out) all.threshold = threshold_.expand({shape_.d_sae});
  return all;
}

CodeMatrix TopKLearner::encode(const Tensor& inputs, const Tensor& bias, const Sparsity& sparsity) const {
  const std::unique_ptr<const Ops> ops = device_.ops();
  const Tensor encoder = weights().encoder.to(operand_type(device_));
  // The gradients' memory serves as scratch space, since they are not written until afterwards.
  return encode_in_tiles(inputs, shape_.d_sae, device_, gradient_,
                         [&](const Tensor& operand, const Tensor& preactivations) {
                           ops->multiply(operand, encoder, bias, preactivations);
                           return ops->sparsify(preactivations, sparsity);
                         });
}

CodeMatrix TopKLearner::encode_by_batch(const Tensor& inputs) const {
  // The candidates are what comes near the threshold so far; in the first step, twice as many as needed of each token.
  const double floor = 0.8 * threshold_.item<double>();
  const CodeMatrix candidates = encode(inputs, weights().encoder_bias.sub(floor),
                                       floor > 0 ? Sparsity() : Sparsity{std::min(2 * shape_.k, shape_.d_sae)});
  const Index spare = candidates.values.numel() - shape_.k * inputs.size(0);
  const double cut = spare > 0 ? std::get<0>(candidates.values.kthvalue(spare)).item<double>() : 0;
  const auto tokens = static_cast<float>(inputs.size(0));
  cut_sums().copy_(to_tensor(std::vector{static_cast<float>(cut + floor) * tokens, tokens}, device_));
  const Tensor kept = candidates.values.gt(cut).nonzero().flatten();
  return {at::searchsorted(kept, candidates.offsets), candidates.features.index_select(0, kept),
          candidates.values.index_select(0, kept).add_(floor)};
}

double TopKLearner::backward(const LearnerBatch& batch) {
  const Tensor& inputs = batch.inputs;
  batch_tokens_ = batch.tokens;
  if (inputs.size(0) == 0) {
    gradient_.zero_();
    return 0;
  }
  const DictionaryWeights w = weights();
  const CodeMatrix codes = shape_.d_out ? encode_by_batch(inputs) : encode(inputs, w.encoder_bias, {shape_.k});
  const Tensor error = codes.times(w.decoder).add_(w.decoder_bias).sub_(batch.targets);
  if (shape_.has_skip) error.addmm_(inputs, w.skip);

  const Tensor d_output = error.mul(2.0 / batch.tokens);
  const Tensor tokens = at::repeat_interleave(codes.offsets.diff());
  // For each entry, its token's row of d_output times its feature's decoder row. A zero has none.
  const Tensor d_values = at::_embedding_bag_per_sample_weights_backward(d_output, w.decoder, codes.features,
                                                                         codes.offsets, tokens, /*mode=*/0)
                              .mul_(codes.values.sign());
  const ByFeature by_feature(codes, tokens, shape_.d_sae);
  const DictionaryWeights d = gradients();
  by_feature.multiply(codes.values, d_output, d.decoder);
  by_feature.multiply(d_values, inputs, d.encoder.t());
  by_feature.multiply(d_values, inputs.new_ones({inputs.size(0), 1}), d.encoder_bias.unsqueeze(1));
  d.decoder_bias.copy_(d_output.sum(0));
  if (shape_.has_skip) d.skip.copy_(inputs.t().mm(d_output));
  return error.square().sum().item<double>();
}

Index TopKLearner::silent_latents(Index tokens) const {
  // The silences are summed in fp32, and long ones are rounded.
  return silences_.ge(0.999 * tokens).sum().item<Index>();
}

void TopKLearner::step(double rate, double patience) {
  silences_.add_(batch_tokens_).mul_(gradients().encoder_bias.eq(0));
  weights().encoder_bias.add_(silences_.gt(patience), rate);
  if (shape_.d_out)
    threshold_.lerp_(cut_sums()[0].div(cut_sums()[1].clamp_min(1)), threshold_.item<double>() > 0 ? 0.2 : 1);
  steps_ += 1;
  const auto update = [&](Range range, Index rows, bool keeps_unit_rows) {
    const auto part = [&](const Tensor& flat) { return flat.slice(0, range.begin, range.end).view({rows, -1}); };
    adam_step({part(parameters_), part(gradient_), part(first_moment_), part(second_moment_)}, steps_, rate,
              keeps_unit_rows);
  };
  const Index encoder_end = shape_.d_sae * shape_.d_in;
  const Index decoder_end = encoder_end + shape_.d_sae * shape_.output_width();
  update({0, encoder_end}, shape_.d_sae, false);
  update({encoder_end, decoder_end}, shape_.d_sae, true);
  update({decoder_end, shape_.parameters()}, 1, false);
}

}  // namespace mechgraph
