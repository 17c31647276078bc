#include "load/dictionaries/weight_files.hpp"

#include <ATen/ops/full.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <fmt/ranges.h>

#include "load/models/tensor_files.hpp"

namespace mechgraph {
namespace {

/// Reads one side of a dictionary. The large matrices are changed in place.
class WeightReader {
 public:
  explicit WeightReader(const DictionaryDescription& description)
      : stored_(&description.weights), config_(description.config), file_(description.weights.file) {}

  DictionaryWeights encoder_side() const;
  DictionaryWeights decoder_side() const;

 private:
  Tensor matrix(const std::string& name, bool is_transposed) const {
    const Tensor tensor = file_.load(name);
    return is_transposed ? tensor.t() : tensor;
  }
  Tensor decoder() const;
  /// Undefined for none.
  Tensor threshold() const;
  Tensor whitening(const std::string& name, const Shape& shape) const {
    return TensorFile(stored_->whitening).load(name, shape);
  }

  const StoredWeights* stored_;
  DictionaryConfig config_;
  TensorFile file_;
};

Tensor norms_of(const Tensor& rows) {
  return at::linalg_vector_norm(rows, 2, 1);
}

/// The factor on what the dictionary was trained to predict.
double predicted_scale(const StoredWeights& stored) {
  return stored.output_scale.value_or(stored.input_scale.value_or(1));
}

/// Takes that factor out of decoder rows that have it.
Tensor unscaled_rows(Tensor rows, const StoredWeights& stored) {
  if (predicted_scale(stored) != 1 && stored.already_scaled == StoredWeights::Scaled::none)
    rows /= predicted_scale(stored);
  return rows;
}

Tensor WeightReader::decoder() const {
  Tensor rows = matrix(stored_->decoder, stored_->is_decoder_transposed);
  for (const char* name : StoredWeights::decoder_scales) {
    if (file_.has(name)) rows.mul_(file_.load(name).unsqueeze(1));
  }
  return rows;
}

Tensor WeightReader::threshold() const {
  if (stored_->fixed_threshold) return at::full({config_.d_sae}, *stored_->fixed_threshold, at::kFloat);
  if (stored_->threshold.empty()) return {};
  const Tensor values =
      stored_->is_threshold_logarithm ? file_.load(stored_->threshold).exp() : file_.load(stored_->threshold);
  if (values.dim() == 0 && values.item<double>() <= 0) {
    bad_input("{}: the threshold of this BatchTopK dictionary was never set; its training ended too early",
              stored_->file.string());
  }
  return values.expand({config_.d_sae});
}

DictionaryWeights WeightReader::encoder_side() const {
  const StoredWeights& stored = *stored_;
  const Tensor norms =
      stored.rescale_by_decoder_norm || stored.threshold_includes_decoder_norm ? norms_of(decoder()) : Tensor();
  DictionaryWeights weights{.encoder = matrix(stored.encoder, stored.is_encoder_transposed),
                            .encoder_bias = file_.load(stored.encoder_bias),
                            .threshold = threshold()};
  if (!stored.gate_bias.empty()) {
    // With q = x W, a gated feature is m = q exp(r) + b_mag where q + b_gate > 0: where m > b_mag - b_gate exp(r).
    const Tensor gain = file_.load("r_mag").exp();
    weights.encoder *= gain;
    weights.threshold = weights.encoder_bias.sub(file_.load(stored.gate_bias).mul(gain));
  }
  if (stored.threshold_includes_decoder_norm) weights.threshold = weights.threshold.div(norms.clamp_min(1e-20));
  if (weights.threshold.defined()) weights.threshold = weights.threshold.relu();
  if (stored.rescale_by_decoder_norm) {
    weights.encoder *= norms;
    weights.encoder_bias *= norms;
  }
  if (!stored.whitening.empty()) {
    // The dictionary was trained on (x - mean) M.
    weights.encoder = whitening("matrix", {config_.d_in, config_.d_in}).mm(weights.encoder);
    if (!config_.subtract_decoder_bias)
      weights.encoder_bias -= whitening("mean", {config_.d_in}).matmul(weights.encoder);
  }
  if (stored.input_scale != 1 && stored.already_scaled == StoredWeights::Scaled::none)
    weights.encoder *= stored.input_scale.value_or(1);
  return weights;
}

DictionaryWeights WeightReader::decoder_side() const {
  const StoredWeights& stored = *stored_;
  DictionaryWeights weights{.decoder = config_.is_cross_layer ? Tensor() : decoder(),
                            .decoder_bias = file_.load(stored.decoder_bias)};
  if (!stored.skip.empty()) weights.skip = matrix(stored.skip, stored.is_skip_transposed);
  if (stored.rescale_by_decoder_norm) {
    const Tensor norms = norms_of(weights.decoder);
    weights.decoder /= norms.masked_fill(norms.eq(0), 1).unsqueeze(1);
  }
  if (!stored.whitening.empty()) {
    const Tensor inverse = whitening("inverse_matrix", {config_.d_in, config_.d_in});
    weights.decoder = weights.decoder.mm(inverse);
    weights.decoder_bias = weights.decoder_bias.matmul(inverse).add(whitening("mean", {config_.d_in}));
  }
  if (weights.decoder.defined()) weights.decoder = unscaled_rows(weights.decoder, stored);
  weights.decoder_bias /= predicted_scale(stored);
  return weights;
}

}  // namespace

void check_shapes(const DictionaryDescription& description) {
  const DictionaryConfig& config = description.config;
  const StoredWeights& weights = description.weights;
  const TensorFile file(weights.file);
  std::map<std::string, Shape> left = file.shapes();
  const auto take = [&](const std::string& name, Shape shape, bool is_transposed = false) {
    if (name.empty()) return;
    if (is_transposed) std::ranges::reverse(shape);
    if (name != weights.threshold || !file.shape_of(name).empty())
      require_tensor_shape(weights.file, name, file.shape_of(name), shape);
    left.erase(name);
  };
  take(weights.encoder, {config.d_in, config.d_sae}, weights.is_encoder_transposed);
  if (!config.is_cross_layer)
    take(weights.decoder, {config.d_sae, config.output_width()}, weights.is_decoder_transposed);
  take(weights.decoder_bias, {config.output_width()});
  take(weights.skip, {config.d_in, config.output_width()}, weights.is_skip_transposed);
  for (const std::string& name : {weights.encoder_bias, weights.threshold, weights.gate_bias})
    take(name, {config.d_sae});
  if (!weights.gate_bias.empty()) take("r_mag", {config.d_sae});
  for (const char* name : StoredWeights::decoder_scales) {
    if (file.has(name)) take(name, {config.d_sae});
  }
  for (const std::string& name : weights.unused) left.erase(name);
  if (!left.empty())
    bad_input("{} has a tensor {}, which its config does not account for", weights.file.string(), left.begin()->first);
  if (config.d_out && !weights.whitening.empty())
    bad_input("{}: a transcoder of whitened inputs is not supported", description.origin);
}

DictionaryWeights read_weights(const DictionaryDescription& description, DictionarySide side) {
  const WeightReader reader(description);
  return side == DictionarySide::encoder ? reader.encoder_side() : reader.decoder_side();
}

Dictionary load_dictionary(const DictionaryDescription& description, const Device& device) {
  return {description.config, [&](DictionarySide side) { return read_weights(description, side); }, device};
}

DecoderRowReader::DecoderRowReader(const DictionaryDescription& description) : description_(&description) {
  const StoredWeights& stored = description.weights;
  if (stored.file.extension() != ".safetensors" || stored.is_decoder_transposed || stored.rescale_by_decoder_norm ||
      !stored.whitening.empty())
    return;
  SafetensorsFile file(stored.file);
  const auto has = [&](const std::string& name) { return file.tensors().contains(name); };
  if (has(stored.decoder) && std::ranges::none_of(StoredWeights::decoder_scales, has)) file_ = std::move(file);
}

Tensor DecoderRowReader::operator()(const std::vector<Index>& features) const {
  const StoredWeights& stored = description_->weights;
  if (file_) return unscaled_rows(load_rows(*file_, stored.decoder, features), stored);
  return read_weights(*description_, DictionarySide::decoder).decoder.index_select(0, to_tensor(features, {}));
}

void write_weights(const Target& safetensors, const DictionaryWeights& weights) {
  std::vector<std::pair<std::string, Tensor>> host{{"W_enc", weights.encoder},
                                                   {"b_enc", weights.encoder_bias},
                                                   {"W_dec", weights.decoder},
                                                   {"b_dec", weights.decoder_bias}};
  if (weights.threshold.defined()) host.emplace_back("threshold", weights.threshold);
  if (weights.skip.defined()) host.emplace_back("W_skip", weights.skip.t());
  std::vector<NamedFloats> tensors;
  tensors.reserve(host.size());
  for (auto& [name, tensor] : host) {
    tensor = tensor.cpu().contiguous();
    tensors.push_back({name, tensor.sizes().vec(), elements<float>(tensor)});
  }
  write_safetensors(safetensors, tensors);
}

}  // namespace mechgraph
