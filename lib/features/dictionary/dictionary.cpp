#include "features/dictionary/dictionary.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include <cmath>

#include "base/error.hpp"
#include "features/dictionary/sparsify.hpp"

namespace mechgraph {
namespace {

/// Inputs as the encoder sees them, and what each token was divided by ([tokens, 1], or undefined).
struct Normalized {
  Tensor inputs;
  Tensor scale;
};

Normalized normalize(const Tensor& x, DictionaryConfig::Normalization kind) {
  if (kind == DictionaryConfig::Normalization::constant_norm) {
    const Tensor scale = at::linalg_vector_norm(x, 2, 1, /*keepdim=*/true).div(std::sqrt(x.size(1)));
    return {x.div(scale), scale};
  }
  if (kind == DictionaryConfig::Normalization::layer_norm) {
    // Not the model's layer norm: the deviation divides by n - 1, and epsilon is outside the root.
    const Tensor scale = x.std(1, /*unbiased=*/true, /*keepdim=*/true).add(1e-5);
    return {x.sub(x.mean(1, /*keepdim=*/true)).div(scale), scale};
  }
  return {x, {}};
}

/// Rows are summed in fp32, and their sums in fp64.
double sum_of_squares(const Tensor& rows) {
  return at::linalg_vector_norm(rows, 2, 1).to(at::kDouble).square().sum().item<double>();
}

}  // namespace

DictionaryWeights DictionaryWeights::read(const Path& safetensors, const DictionaryConfig& config) {
  const SafetensorsFile file(safetensors);
  DictionaryWeights weights{
      load_tensor(file, "W_enc", {config.d_in, config.d_sae}), load_tensor(file, "b_enc", {config.d_sae}),
      load_tensor(file, "W_dec", {config.d_sae, config.d_in}), load_tensor(file, "b_dec", {config.d_in})};
  // Fine-tuned dictionaries of the old layout scale each feature before decoding it.
  for (const char* name : {"scaling_factor", "finetuning_scaling_factor"}) {
    if (file.has(name)) weights.decoder *= load_tensor(file, name, {config.d_sae}).unsqueeze(1);
  }
  return weights;
}

void DictionaryWeights::write(const Path& safetensors) const {
  const std::vector<std::pair<std::string, Tensor>> host{{"W_enc", encoder.cpu().contiguous()},
                                                         {"b_enc", encoder_bias.cpu()},
                                                         {"W_dec", decoder.cpu().contiguous()},
                                                         {"b_dec", decoder_bias.cpu()}};
  std::vector<NamedFloats> tensors;
  tensors.reserve(host.size());
  for (const auto& [name, tensor] : host) tensors.push_back({name, tensor.sizes().vec(), elements<float>(tensor)});
  write_safetensors(safetensors, tensors);
}

Dictionary::Dictionary(const DictionaryConfig& config, DictionaryWeights weights, const Device& device)
    : config_(config), device_(device) {
  if (config.rescale_by_decoder_norm) {
    const Tensor norms = at::linalg_vector_norm(weights.decoder, 2, 1);
    weights.encoder = weights.encoder.mul(norms);
    weights.encoder_bias = weights.encoder_bias.mul(norms);
    weights.decoder = weights.decoder.div(norms.masked_fill(norms.eq(0), 1).unsqueeze(1));
  }
  if (device.is_tuned()) {
    tiled_encoder_.emplace(weights.encoder, weights.encoder_bias, config.top_k, device.precision);
  } else {
    plain_encoder_.emplace(weights.encoder, weights.encoder_bias, device);
  }
  decoder_ = weights.decoder.to(torch_device(device)).contiguous();
  decoder_bias_ = weights.decoder_bias.to(torch_device(device));
}

Encoded Dictionary::encode(const Tensor& inputs) const {
  const Normalized normalized = normalize(inputs, config_.normalization);
  const Tensor offset = normalized.inputs.sub(decoder_bias_);
  const Tensor operand = (config_.subtract_decoder_bias ? offset : normalized.inputs).contiguous();
  Encoded encoded;
  if (tiled_encoder_) encoded.codes = tiled_encoder_->encode(operand);
  if (plain_encoder_) {
    const Tensor preactivations = inputs.new_empty({inputs.size(0), config_.d_sae});
    plain_encoder_->apply(operand.to(operand_type(device_)), preactivations);
    encoded.codes = sparsify(preactivations, config_.top_k, device_);
  }

  Tensor error = CodeMatrix(encoded.codes, device_).times(decoder_).sub_(offset);
  if (normalized.scale.defined()) error *= normalized.scale;
  encoded.reconstruction = {static_cast<double>(inputs.size(0)), sum_of_squares(error), sum_of_squares(inputs),
                            to_vector<double>(inputs.sum(0))};
  if (!std::isfinite(encoded.reconstruction.squared_error)) {
    bad_input("the model or the dictionary gave values that are NaN or infinite. Check their weights");
  }
  return encoded;
}

}  // namespace mechgraph
