#include "features/dictionary/dictionary.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include <cmath>

#include "base/error.hpp"
#include "compute/sparsify.hpp"
#include "features/dictionary/outliers.hpp"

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
    scale.masked_fill_(scale.eq(0), 1);
    return {x.div(scale), scale};
  }
  if (kind == DictionaryConfig::Normalization::layer_norm) {
    // Not the model's layer norm: the deviation divides by n - 1, and epsilon is outside the root.
    const Tensor scale = x.std(1, /*unbiased=*/true, /*keepdim=*/true).add(1e-5);
    return {x.sub(x.mean(1, /*keepdim=*/true)).div(scale), scale};
  }
  return {x, {}};
}

/// The others are emptied. `kept` is rising.
SparseCodes only_rows(const SparseCodes& codes, const std::vector<Index>& kept) {
  SparseCodes result;
  for (Index row = 0; row < codes.rows(); ++row) {
    result.push_back(std::ranges::binary_search(kept, row) ? codes[row] : std::span<const Activation>());
  }
  return result;
}

/// Rows are summed in fp32, and their sums in fp64.
double sum_of_squares(const Tensor& rows) {
  return at::linalg_vector_norm(rows, 2, 1).to(at::kDouble).square().sum().item<double>();
}

}  // namespace

Dictionary::Dictionary(const DictionaryConfig& config, DictionaryWeights weights, const Device& device)
    : config_(config), device_(device) {
  if (weights.threshold.defined()) {
    thresholds_ = to_vector<float>(weights.threshold);
    weights.encoder_bias = weights.encoder_bias.sub(weights.threshold);
  }
  if (device.is_tuned() && config.kind != DictionaryConfig::Kind::groupmax) {
    tiled_encoder_.emplace(weights.encoder, weights.encoder_bias, config.top_k, device.precision);
  } else {
    plain_encoder_.emplace(weights.encoder, weights.encoder_bias, device);
  }
  decoder_ = weights.decoder.to(torch_device(device)).contiguous();
  decoder_bias_ = weights.decoder_bias.to(torch_device(device));
}

SparseCodes Dictionary::codes_of(const Tensor& operand) const {
  SparseCodes codes;
  if (tiled_encoder_) codes = tiled_encoder_->encode(operand);
  if (plain_encoder_) {
    const Tensor preactivations = operand.new_empty({operand.size(0), config_.d_sae});
    plain_encoder_->apply(operand.to(operand_type(device_)), preactivations);
    if (config_.kind == DictionaryConfig::Kind::groupmax) {
      const Tensor groups = preactivations.view({operand.size(0), config_.top_k.value_or(1), -1});
      const auto [values, places] = groups.max(2, /*keepdim=*/true);
      groups.zero_().scatter_(2, places, values);
    }
    codes = sparsify(preactivations, config_.top_k, device_);
  }
  if (!thresholds_.empty()) {
    for (Activation& activation : codes.values) activation.value += thresholds_[activation.feature];
  }
  return codes;
}

Encoded Dictionary::encode(const Tensor& inputs) const {
  const Normalized normalized = normalize(inputs, config_.normalization);
  const Tensor offset = normalized.inputs.sub(decoder_bias_);
  const Tensor operand = (config_.subtract_decoder_bias ? offset : normalized.inputs).contiguous();
  Encoded encoded{codes_of(operand)};

  Tensor error = CodeMatrix(encoded.codes, device_).times(decoder_).sub_(offset);
  if (normalized.scale.defined()) error *= normalized.scale;
  const std::optional<Tensor> rows = ordinary_rows(inputs);
  const auto ordinary = [&](const Tensor& all) { return rows ? all.index_select(0, *rows) : all; };
  const Tensor counted = ordinary(inputs);
  encoded.reconstruction = {static_cast<double>(counted.size(0)), sum_of_squares(ordinary(error)),
                            sum_of_squares(counted), to_vector<double>(counted.sum(0))};
  if (!std::isfinite(encoded.reconstruction.squared_error)) {
    bad_input("the model or the dictionary gave values that are NaN or infinite. Check their weights");
  }
  if (rows && config_.skips_outliers) encoded.codes = only_rows(encoded.codes, to_vector<Index>(*rows));
  return encoded;
}

}  // namespace mechgraph
