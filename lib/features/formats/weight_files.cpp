#include "features/formats/weight_files.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include "sources/tensor_files.hpp"

namespace mechgraph {
namespace {

/// With q = x W, a gated feature is m = q exp(r) + b_mag where q + b_gate > 0: that is, where m > b_mag - b_gate
/// exp(r).
void fold_gate(DictionaryWeights& weights, const Tensor& gate_bias, const Tensor& r_mag) {
  weights.encoder = weights.encoder.mul(r_mag.exp());
  weights.threshold = weights.encoder_bias.sub(gate_bias.mul(r_mag.exp()));
}

void fold_decoder_norms(DictionaryWeights& weights) {
  const Tensor norms = at::linalg_vector_norm(weights.decoder, 2, 1);
  weights.encoder = weights.encoder.mul(norms);
  weights.encoder_bias = weights.encoder_bias.mul(norms);
  weights.decoder = weights.decoder.div(norms.masked_fill(norms.eq(0), 1).unsqueeze(1));
}

/// The dictionary was trained on (x - mean) M.
void fold_whitening(DictionaryWeights& weights, const Path& file, const DictionaryConfig& config) {
  const SafetensorsFile whitening(file);
  const Tensor mean = load_tensor(whitening, "mean", {config.d_in});
  const Tensor inverse = load_tensor(whitening, "inverse_matrix", {config.d_in, config.d_in});
  weights.encoder = load_tensor(whitening, "matrix", {config.d_in, config.d_in}).mm(weights.encoder);
  if (!config.subtract_decoder_bias) weights.encoder_bias = weights.encoder_bias.sub(mean.matmul(weights.encoder));
  weights.decoder = weights.decoder.mm(inverse);
  weights.decoder_bias = weights.decoder_bias.matmul(inverse).add(mean);
}

}  // namespace

DictionaryWeights read_weights(const DictionaryDescription& description) {
  const StoredWeights& stored = description.weights;
  std::map<std::string, Tensor> tensors = TensorFile(stored.file).load_all();
  const auto take = [&](const std::string& name, bool is_transposed = false) {
    const Tensor tensor = std::exchange(tensors.at(name), {});
    return is_transposed ? tensor.t() : tensor;
  };
  DictionaryWeights weights{take(stored.encoder, stored.is_encoder_transposed), take(stored.encoder_bias),
                            take(stored.decoder, stored.is_decoder_transposed), take(stored.decoder_bias)};
  for (const char* name : StoredWeights::decoder_scales) {
    if (tensors.contains(name)) weights.decoder = weights.decoder.mul(take(name).unsqueeze(1));
  }
  if (!stored.threshold.empty()) weights.threshold = take(stored.threshold);
  if (weights.threshold.defined() && weights.threshold.dim() == 0 && weights.threshold.item<double>() <= 0) {
    bad_input("{}: the threshold of this BatchTopK dictionary was never set; its training ended too early",
              stored.file.string());
  }
  if (!stored.gate_bias.empty()) fold_gate(weights, take(stored.gate_bias), take("r_mag"));
  if (weights.threshold.defined()) weights.threshold = weights.threshold.expand({description.config.d_sae}).relu();
  if (stored.rescale_by_decoder_norm) fold_decoder_norms(weights);
  if (!stored.whitening.empty()) fold_whitening(weights, stored.whitening, description.config);
  if (const double scale = stored.input_scale.value_or(1); scale != 1) {
    weights.encoder = weights.encoder.mul(scale);
    weights.decoder = weights.decoder.div(scale);
    weights.decoder_bias = weights.decoder_bias.div(scale);
  }
  return weights;
}

void write_weights(const Target& safetensors, const DictionaryWeights& weights) {
  const std::vector<std::pair<std::string, Tensor>> host{{"W_enc", weights.encoder.cpu().contiguous()},
                                                         {"b_enc", weights.encoder_bias.cpu()},
                                                         {"W_dec", weights.decoder.cpu().contiguous()},
                                                         {"b_dec", weights.decoder_bias.cpu()}};
  std::vector<NamedFloats> tensors;
  tensors.reserve(host.size());
  for (const auto& [name, tensor] : host) tensors.push_back({name, tensor.sizes().vec(), elements<float>(tensor)});
  write_safetensors(safetensors, tensors);
}

}  // namespace mechgraph
