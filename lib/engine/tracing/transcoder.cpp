#include "engine/tracing/transcoder.hpp"

#include <ATen/Context.h>

namespace mechgraph {

Transcoder::Transcoder(const Checkpoint& checkpoint, TranscoderWeights stored, Device device)
    : stored_(std::move(stored)), sites_(checkpoint, stored_.recipe, device), device_(std::move(device)) {
  DictionaryWeights& weights = stored_.weights;
  if (weights.skip.defined()) skip_.emplace(std::exchange(weights.skip, {}), Tensor(), device_, Passes::both);
  if (!weights.threshold.defined()) weights.threshold = weights.encoder_bias.new_zeros({config().d_sae});
  // A feature is then on where its pre-activation is positive.
  weights.encoder_bias = weights.encoder_bias.sub(weights.threshold);
  for (Tensor* tensor : {&weights.encoder, &weights.encoder_bias, &weights.threshold, &weights.decoder_bias})
    *tensor = tensor->to(torch_device(device_));
}

Index Transcoder::weight_bytes(const DictionaryConfig& config, bool has_skip, const Device& device) {
  return config.d_sae * (config.d_in + 2) * Index{sizeof(float)} +
         (has_skip ? 2 * config.d_in * config.d_in * device.traits().weight_bytes : 0);
}

SparseCodes Transcoder::encode(const Tensor& inputs) const {
  const at::NoTF32Guard in_fp32;
  const DictionaryWeights& weights = stored_.weights;
  const Tensor seen = config().subtract_decoder_bias ? inputs.sub(weights.decoder_bias) : inputs;
  const CodeMatrix codes =
      device_.ops()->sparsify(weights.encoder_bias.addmm(seen, weights.encoder), sparsity_of(config()));
  codes.add_thresholds(weights.threshold);
  return codes.to_host();
}

Tensor Transcoder::encoder_rows(const std::vector<Index>& features) const {
  return stored_.weights.encoder.t().index_select(0, to_tensor(features, device_));
}

Tensor Transcoder::decoder_rows(const std::vector<Index>& features) const {
  return stored_.decoder_rows(features).to(torch_device(device_));
}

}  // namespace mechgraph
