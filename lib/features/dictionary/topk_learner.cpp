#include "features/dictionary/topk_learner.hpp"

#include <ATen/ops/_embedding_bag_per_sample_weights_backward.h>
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/repeat_interleave.h>
#include <ATen/ops/zeros_like.h>

#include "compute/torch_encoder.hpp"

namespace mechgraph {
namespace {

void normalize_rows(const Tensor& matrix) {
  matrix.div_(at::linalg_vector_norm(matrix, 2, 1, /*keepdim=*/true));
}

/// The nonzeros of a code matrix, grouped by feature.
struct ByFeature {
  ByFeature(const CodeMatrix& codes, const Tensor& token_of_nonzero, Index d_sae)
      : order(codes.features.argsort(/*stable=*/true, 0, /*descending=*/false)),
        tokens(token_of_nonzero.index_select(0, order)),
        offsets(codes.features.add(1).bincount({}, d_sae + 1).cumsum(0)) {}

  /// The transpose of the code matrix, with `values` in place of its own, times `rows` [tokens, n].
  Tensor times(const Tensor& values, const Tensor& rows) const {
    return sum_rows(rows, tokens, offsets, values.index_select(0, order));
  }

  Tensor order, tokens, offsets;
};

}  // namespace

TopKLearner::TopKLearner(const Tensor& mean, Index d_sae, Index k, Index seed, Device device)
    : d_in_(mean.size(0)),
      d_sae_(d_sae),
      k_(k),
      device_(std::move(device)),
      parameters_(mean.new_zeros({2 * d_sae * d_in_ + d_sae + d_in_})),
      gradient_(at::zeros_like(parameters_)),
      first_moment_(at::zeros_like(parameters_)),
      second_moment_(at::zeros_like(parameters_)),
      steps_(mean.new_zeros({})) {
  const DictionaryWeights start = weights();
  start.decoder.copy_(normal_tensor({d_sae, d_in_}, Random(seed, "decoder")));
  normalize_rows(start.decoder);
  start.encoder.copy_(start.decoder.t());
  start.decoder_bias.copy_(mean);
}

DictionaryWeights TopKLearner::unpack(const Tensor& flat) const {
  const std::vector<Tensor> parts = flat.split_with_sizes({d_sae_ * d_in_, d_sae_ * d_in_, d_sae_, d_in_});
  // The encoder is stored a feature to a row, as its gradient is.
  return {.encoder = parts[0].view({d_sae_, d_in_}).t(),
          .encoder_bias = parts[2],
          .decoder = parts[1].view({d_sae_, d_in_}),
          .decoder_bias = parts[3]};
}

CodeMatrix TopKLearner::encode(const Tensor& offset) const {
  const std::unique_ptr<const Ops> ops = device_.ops();
  const Tensor encoder = weights().encoder.to(operand_type(device_));
  const Index rows = tokens_per_tile(offset.size(0), d_sae_, device_);
  const Tensor memory = offset.new_empty({rows, d_sae_});
  std::vector<CodeMatrix> tiles;
  for (const Tensor& operand : offset.to(operand_type(device_)).split(rows)) {
    const Tensor preactivations = memory.narrow(0, 0, operand.size(0));
    ops->multiply(operand, encoder, weights().encoder_bias, preactivations);
    tiles.push_back(ops->sparsify(preactivations, {k_}));
  }
  return CodeMatrix::joined(tiles);
}

double TopKLearner::backward(const Tensor& inputs, Index batch) {
  if (inputs.size(0) == 0) {
    gradient_.zero_();
    return 0;
  }
  const DictionaryWeights w = weights();
  const Tensor offset = inputs.sub(w.decoder_bias);
  const CodeMatrix codes = encode(offset);
  const Tensor error = codes.times(w.decoder).sub_(offset);
  const auto squared_error = error.square().sum().item<double>();

  const Tensor d_output = error.mul_(2.0 / batch);
  const Tensor tokens = at::repeat_interleave(codes.offsets.diff());
  // For each entry, its token's row of d_output times its feature's decoder row. A zero has none.
  const Tensor d_values = at::_embedding_bag_per_sample_weights_backward(d_output, w.decoder, codes.features,
                                                                         codes.offsets, tokens, /*mode=*/0)
                              .mul_(codes.values.sign());
  const ByFeature by_feature(codes, tokens, d_sae_);
  const DictionaryWeights d = gradients();
  d.decoder.copy_(by_feature.times(codes.values, d_output));
  d.encoder.t().copy_(by_feature.times(d_values, offset));
  d.encoder_bias.copy_(by_feature.times(d_values, inputs.new_ones({inputs.size(0), 1})).squeeze(1));
  d.decoder_bias.copy_(d_output.sum(0).sub_(w.encoder.mv(d.encoder_bias)));
  return squared_error;
}

void TopKLearner::step(double rate) {
  const Tensor decoder = weights().decoder;
  const Tensor d_decoder = gradients().decoder;
  // Normalising would undo the part of the gradient along a row, so Adam should not see it.
  d_decoder.addcmul_(at::linalg_vecdot(d_decoder, decoder).unsqueeze(1), decoder, -1);
  steps_ += 1;
  at::_fused_adam_(parameters_, gradient_, first_moment_, second_moment_, {}, steps_, rate, /*beta1=*/0.9,
                   /*beta2=*/0.999, /*weight_decay=*/0, /*eps=*/1e-10, /*amsgrad=*/false, /*maximize=*/false);
  normalize_rows(decoder);
}

}  // namespace mechgraph
