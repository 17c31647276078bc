#include "features/pipeline/logits.hpp"

#include <ATen/ops/from_blob.h>
#include <ATen/ops/topk.h>

#include "base/progress.hpp"
#include "engine/compute/linear.hpp"
#include "engine/dictionary/logit_lens.hpp"
#include "features/pipeline/origin.hpp"
#include "load/dictionaries/decoder.hpp"

namespace mechgraph {
namespace {

/// [features, width], in the decoder's own memory. It is only read.
Tensor matrix_of(const Decoder& decoder) {
  const Ragged<float>& rows = decoder.rows;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): libtorch has no constant tensors
  return at::from_blob(const_cast<float*>(rows.values.data()), {rows.rows(), rows.range(0).size()}, at::kFloat);
}

void append_extremes(const Tensor& logits, Index count, bool largest, TokenEffects& effects) {
  const auto [values, tokens] = at::topk(logits, count, 1, largest);
  std::ranges::copy(to_vector<TokenId>(tokens), std::back_inserter(effects.tokens));
  std::ranges::copy(to_vector<float>(values), std::back_inserter(effects.values));
}

}  // namespace

DecoderLogits::DecoderLogits(const PretrainedDictionary& dictionary, const HubSettings& hub, const Device& device)
    : hook_(dictionary.recipe.predicted()), device_(device) {
  require_logit_lens(hook_);
  model_ = locate_readout(dictionary, hub);
  device_.precision = Precision::fp32;
  const Index column_bytes = model_.architecture.vocabulary * Index{sizeof(float)};
  batch_ = device.budget.less(column_bytes * hook_.width(model_.architecture), "the model's unembedding")
               .rows(column_bytes, 512);
}

ExtremeLogits DecoderLogits::extremes(const Decoder& decoder, std::span<const FeatureId> features, Index tokens) const {
  tokens = std::min(tokens, model_.architecture.vocabulary);
  ExtremeLogits found{std::min(logits_kept, tokens)};
  if (features.empty()) return found;
  const Linear unembed(logit_directions(*model_.checkpoint(), hook_).narrow(0, 0, tokens).t(), {}, device_);
  Buffer buffer(device_, at::kFloat);
  Progress progress("logits", "features", std::ssize(features));
  for (Index first = 0; first < std::ssize(features); first += batch_) {
    const std::vector<Index> ids(features.begin() + first,
                                 features.begin() + std::min(first + batch_, std::ssize(features)));
    const Tensor logits = buffer.view({std::ssize(ids), tokens});
    unembed.apply(matrix_of(decoder).index_select(0, to_tensor(ids, Device())).to(torch_device(device_)), logits);
    append_extremes(logits, found.per_feature, true, found.top);
    append_extremes(logits, found.per_feature, false, found.bottom);
    progress.advance(std::ssize(ids));
  }
  return found;
}

std::vector<float> effects_on_token(const RunReader& run, const MovedWeights& moved, TokenId token) {
  const HubSettings hub = HubSettings::from_environment();
  const PretrainedDictionary dictionary =
      locate_origin(with_origin(run.settings, moved), run.summary.inputs, run.summary.d_sae, hub);
  const PretrainedModel model = locate_readout(dictionary, hub);
  if (token >= model.architecture.vocabulary) bad_input("the model {} has no token {}", model.resolved.name, token);
  const Tensor direction = logit_directions(*model.checkpoint(), dictionary.recipe.predicted(), token).squeeze(0);
  return to_vector<float>(matrix_of({read_decoder(dictionary, hub).rows}).mv(direction));
}

}  // namespace mechgraph
