#include "engine/tracing/transcoder.hpp"

#include <ATen/Context.h>

namespace mechgraph {
namespace {

std::vector<Index> rising_and_distinct(std::vector<Index> features) {
  std::ranges::sort(features);
  features.erase(std::ranges::unique(features).begin(), features.end());
  return features;
}

}  // namespace

Transcoder::Transcoder(const Checkpoint& checkpoint, TranscoderWeights stored, Device device)
    : stored_(std::move(stored)), sites_(checkpoint, stored_.recipe, device), device_(std::move(device)) {
  DictionaryWeights& weights = stored_.weights;
  if (weights.skip.defined()) skip_.emplace(std::exchange(weights.skip, {}), Tensor(), device_, Passes::both);
  if (!weights.threshold.defined()) weights.threshold = weights.encoder_bias.new_zeros({config().d_sae});
  // A feature is then on where its pre-activation is positive.
  weights.encoder_bias = weights.encoder_bias.sub(weights.threshold);
  for (Tensor* tensor : {&weights.encoder, &weights.encoder_bias, &weights.threshold, &weights.decoder_bias})
    if (tensor->defined()) *tensor = tensor->to(torch_device(device_));
}

Index Transcoder::weight_bytes(const DictionaryConfig& config, bool has_skip, const Device& device) {
  return 2 * config.d_sae * Index{sizeof(float)} +
         (has_skip ? 2 * config.d_in * config.d_in * device.traits().weight_bytes : 0);
}

Tensor Transcoder::whole_encoder() const {
  return stored_.read_encoder ? stored_.read_encoder().to(torch_device(device_)) : stored_.weights.encoder;
}

SparseCodes Transcoder::codes_of(const Tensor& inputs, const Tensor& encoder, const Tensor& bias,
                                 const Tensor& threshold) const {
  const at::NoTF32Guard in_fp32;
  const Tensor seen = config().subtract_decoder_bias ? inputs.sub(stored_.weights.decoder_bias) : inputs;
  const CodeMatrix codes = device_.ops()->sparsify(bias.addmm(seen, encoder), sparsity_of(config()));
  codes.add_thresholds(threshold);
  return codes.to_host();
}

SparseCodes Transcoder::encode(const Tensor& inputs, const std::vector<bool>& is_read) {
  const Tensor encoder = whole_encoder();
  const SparseCodes all = codes_of(inputs, encoder, stored_.weights.encoder_bias, stored_.weights.threshold);
  SparseCodes codes;
  for (Index row = 0; row < all.rows(); ++row) codes.push_back(is_read[row] ? all[row] : std::span<const Activation>());
  const std::vector<FeatureId> active = column(codes.values, &Activation::feature);
  kept_ = rising_and_distinct({active.begin(), active.end()});
  kept_decoder_.reset();
  if (stored_.read_encoder) kept_encoder_ = encoder.t().index_select(0, to_tensor(kept_, device_)).cpu();
  return codes;
}

SparseCodes Transcoder::encode_some(const Tensor& inputs, std::vector<Index> features) const {
  const DictionaryWeights& weights = stored_.weights;
  // Under TopK a feature's value depends on all others.
  if (!stored_.read_encoder || config().top_k)
    return codes_of(inputs, whole_encoder(), weights.encoder_bias, weights.threshold);
  features = rising_and_distinct(std::move(features));
  const Tensor ids = to_tensor(features, device_);
  SparseCodes codes = codes_of(inputs, encoder_rows(features).t(), weights.encoder_bias.index_select(0, ids),
                               weights.threshold.index_select(0, ids));
  for (Activation& found : codes.values) found.feature = static_cast<FeatureId>(features[found.feature]);
  return codes;
}

Tensor Transcoder::places_among_kept(const std::vector<Index>& features) const {
  std::vector<Index> places;
  for (const Index feature : features) {
    const auto found = std::ranges::lower_bound(kept_, feature);
    if (found == kept_.end() || *found != feature) return {};
    places.push_back(found - kept_.begin());
  }
  return to_tensor(places, {});
}

Tensor Transcoder::encoder_rows(const std::vector<Index>& features) const {
  if (const Tensor places = kept_encoder_.defined() ? places_among_kept(features) : Tensor(); places.defined())
    return kept_encoder_.index_select(0, places).to(torch_device(device_));
  return whole_encoder().t().index_select(0, to_tensor(features, device_));
}

Tensor Transcoder::decoder_rows(const std::vector<Index>& features) const {
  const Tensor places = stored_.reads_whole_decoder ? places_among_kept(features) : Tensor();
  if (!places.defined()) return stored_.decoder_rows(features).to(torch_device(device_));
  if (!kept_decoder_.defined()) kept_decoder_ = stored_.decoder_rows(kept_);
  return kept_decoder_.index_select(0, places).to(torch_device(device_));
}

Index Transcoder::kept_bytes() const {
  const Index matrices = (stored_.read_encoder ? 1 : 0) + (stored_.reads_whole_decoder ? 1 : 0);
  return matrices * std::ssize(kept_) * config().d_in * Index{sizeof(float)};
}

}  // namespace mechgraph
