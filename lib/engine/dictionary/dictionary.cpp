#include "engine/dictionary/dictionary.hpp"

#include <ATen/ops/linalg_vector_norm.h>

#include <cmath>

#include "base/error.hpp"
#include "engine/dictionary/outliers.hpp"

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

/// A batch's results on the host: the codes' three arrays, the lengths of the targets and of the errors, the sum of the
/// targets, which tokens are ordinary, and for codes that were given room whether they are cut.
struct BatchResults {
  /// The codes without zeros. With `skips_outliers`, the outliers' rows are empty.
  SparseCodes codes(bool skips_outliers) const {
    const auto is_ordinary = elements<bool>(parts[6]);
    return positive_codes(parts, [&](std::size_t row) { return is_ordinary[row] || !skips_outliers; });
  }

  /// Rows were summed in fp32, and their sums are in fp64.
  Reconstruction reconstruction() const {
    const auto lengths = elements<float>(parts[3]);
    const auto errors = elements<float>(parts[4]);
    const auto is_ordinary = elements<bool>(parts[6]);
    Reconstruction sums{.sum = to_vector<double>(parts[5])};
    for (std::size_t row = 0; row < is_ordinary.size(); ++row) {
      if (!is_ordinary[row]) continue;
      sums.tokens += 1;
      sums.squared_norm += double{lengths[row]} * lengths[row];
      sums.squared_error += double{errors[row]} * errors[row];
    }
    return sums;
  }

  std::vector<Index> high_norm_rows() const {
    const auto lengths = elements<float>(parts[3]);
    std::vector<float> ordered(lengths.begin(), lengths.end());
    const auto median = ordered.begin() + (std::ssize(ordered) - 1) / 2;
    std::ranges::nth_element(ordered, median);
    std::vector<Index> rows;
    for (Index row = 0; row < std::ssize(lengths); ++row) {
      if (lengths[row] > high_norm_ratio * *median) rows.push_back(row);
    }
    return rows;
  }

  std::vector<Tensor> parts;
};

}  // namespace

Dictionary::Dictionary(const DictionaryConfig& config, const std::function<DictionaryWeights(DictionarySide)>& read,
                       const Device& device)
    : config_(config) {
  take_encoder(read(DictionarySide::encoder), device);
  if (config.is_cross_layer) return;
  const DictionaryWeights weights = read(DictionarySide::decoder);
  decoder_ = weights.decoder.contiguous().to(torch_device(device));
  decoder_bias_ = weights.decoder_bias.to(torch_device(device));
  if (weights.skip.defined()) skip_ = weights.skip.to(torch_device(device));
}

void Dictionary::take_encoder(const DictionaryWeights& weights, const Device& device) {
  const bool has_thresholds = weights.threshold.defined();
  encoder_ = device.ops()->encoder(
      {weights.encoder, has_thresholds ? weights.encoder_bias.sub(weights.threshold) : weights.encoder_bias},
      sparsity_of(config_), Batches::many);
  if (has_thresholds) thresholds_ = weights.threshold.to(torch_device(device));
}

Tensor Dictionary::offset_of(const Tensor& normalized) const {
  return config_.subtract_decoder_bias ? normalized.sub(decoder_bias_) : normalized;
}

CodeMatrix Dictionary::encode_offset(const Tensor& offset, std::optional<Index> room) const {
  CodeMatrix codes = encoder_(offset.contiguous(), room);
  if (thresholds_.defined()) codes.add_thresholds(thresholds_);
  return codes;
}

SparseCodes Dictionary::codes_of(const Tensor& inputs) const {
  return encode_offset(offset_of(normalize(inputs, config_.normalization).inputs), {}).to_host();
}

Dictionary::Coded Dictionary::code(const Tensor& inputs, const Tensor& targets, std::optional<Index> room) const {
  const Normalized normalized = normalize(inputs, config_.normalization);
  const Tensor offset = offset_of(normalized.inputs);
  const CodeMatrix codes = encode_offset(offset, room);
  if (config_.is_cross_layer) return {codes};
  // A transcoder's normalisation is only of the encoder's input.
  const Tensor& predicted = targets.defined() ? targets : normalized.inputs;
  const Tensor scale = targets.defined() ? Tensor() : normalized.scale;
  const bool is_offset = config_.subtract_decoder_bias && !targets.defined();
  const Tensor error = codes.times(decoder_).sub_(is_offset ? offset : predicted.sub(decoder_bias_));
  if (scale.defined()) error.mul_(scale);
  if (skip_.defined()) error.addmm_(inputs, skip_);
  return {codes, error, scale};
}

Dictionary::Reconstructed Dictionary::decompose(const Tensor& inputs, const Tensor& targets) const {
  const auto [matrix, error, scale] = code(inputs, targets, {});
  const Tensor scales = scale.defined() ? scale : inputs.new_ones({inputs.size(0)});
  const std::vector<Tensor> parts =
      HostCopy({matrix.offsets, matrix.features.to(at::kInt), matrix.values, scales}).wait();
  SparseCodes codes = positive_codes(parts, [](std::size_t /*row*/) { return true; });
  for (Index row = 0; row < codes.rows(); ++row) {
    for (Index i = codes.offsets[row]; i < codes.offsets[row + 1]; ++i)
      codes.values[i].value *= elements<float>(parts[3])[row];
  }
  return {{std::move(codes)}, error};
}

Tensor Dictionary::output_scale(const Tensor& inputs) const {
  return config_.d_out ? Tensor() : normalize(inputs, config_.normalization).scale;
}

Dictionary::Started Dictionary::start(const Tensor& inputs, const Tensor& targets, std::optional<Index> room) const {
  const auto [codes, error, scale] = code(inputs, targets, room);
  const Tensor& wanted = targets.defined() ? targets : inputs;
  const Tensor lengths = at::linalg_vector_norm(wanted, 2, 1);
  const Tensor is_ordinary = targets.defined() ? are_ordinary(inputs, targets) : are_ordinary(lengths);
  const Tensor counts = is_ordinary.to(at::kFloat).unsqueeze(1);
  std::vector<Tensor> parts{codes.offsets,
                            codes.features.to(at::kInt),
                            codes.values,
                            lengths,
                            error.defined() ? at::linalg_vector_norm(error, 2, 1) : lengths,
                            wanted.mul(counts).sum(0),
                            is_ordinary};
  if (codes.is_cut.defined()) parts.push_back(codes.is_cut);
  const auto finish = [copy = HostCopy(parts), skips_outliers = config_.skips_outliers,
                       has_error = error.defined()]() -> std::optional<Encoded> {
    const BatchResults results{copy.wait()};
    if (results.parts.size() > 7 && results.parts[7].item<bool>()) return std::nullopt;
    Encoded encoded{results.codes(skips_outliers), results.reconstruction()};
    if (!std::isfinite(encoded.reconstruction.squared_error))
      bad_input("the model or the dictionary gave values that are NaN or infinite. Check their weights");
    encoded.high_norm_rows = results.high_norm_rows();
    // Without sums, the explained variance is unknown.
    if (!has_error) encoded.reconstruction = {.tokens = encoded.reconstruction.tokens};
    return encoded;
  };
  return {finish, error, counts};
}

Dictionary::Reconstructed Dictionary::reconstruct(const Tensor& inputs, const Tensor& targets) const {
  const auto [finish, error, counts] = start(inputs, targets, {});
  return {finish().value(), config_.skips_outliers && error.defined() ? error.mul_(counts) : error};
}

}  // namespace mechgraph
