#include "features/pipeline/logits.hpp"

#include <ATen/ops/cat.h>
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

/// Each feature's largest or smallest logits within each slice of the vocabulary, on the host.
class SlicedExtremes {
 public:
  SlicedExtremes(Index count, bool largest) : count_(count), largest_(largest) {}

  void start_slice(Index first_token) {
    first_token_ = first_token;
    slices_.emplace_back();
  }
  /// `logits` [features, the slice's tokens] are those of the next features.
  void add(const Tensor& logits) {
    const auto [values, tokens] = at::topk(logits, std::min(count_, logits.size(1)), 1, largest_);
    slices_.back().values.push_back(values.cpu());
    slices_.back().tokens.push_back(tokens.cpu().add(first_token_));
  }
  /// The strongest effects over all slices of the vocabulary.
  TokenEffects joined() const {
    std::vector<Tensor> values;
    std::vector<Tensor> tokens;
    for (const Slice& slice : slices_) {
      values.push_back(at::cat(slice.values));
      tokens.push_back(at::cat(slice.tokens));
    }
    if (slices_.size() == 1) return {to_vector<TokenId>(tokens.front()), to_vector<float>(values.front())};
    const auto [best, places] = at::topk(at::cat(values, 1), count_, 1, largest_);
    return {to_vector<TokenId>(at::cat(tokens, 1).gather(1, places)), to_vector<float>(best)};
  }

 private:
  /// Batch by batch.
  struct Slice {
    std::vector<Tensor> values;
    std::vector<Tensor> tokens;
  };

  Index count_;
  bool largest_;
  Index first_token_ = 0;
  std::vector<Slice> slices_;
};

}  // namespace

Tensor jacobian_in(const std::optional<LensFile>& lens, Hook hook, const Architecture& model) {
  if (!lens || !lens->has(hook.name())) return {};
  const Shape shape{model.d_model, hook.width(model)};
  return to_tensor(lens->read(hook.name(), shape), {}).view(shape);
}

DecoderLogits::DecoderLogits(const PretrainedDictionary& dictionary, const std::optional<LensFile>& lens,
                             const HubSettings& hub, const Device& device)
    : hook_(dictionary.recipe.predicted()),
      jacobian_(jacobian_in(lens, hook_, dictionary.model.architecture)),
      device_(device) {
  require_logit_lens(hook_);
  model_ = locate_readout(dictionary, hub);
  device_.precision = Precision::fp32;
  const Index vocabulary = model_.architecture.vocabulary;
  const Index row_bytes = hook_.width(model_.architecture) * Index{sizeof(float)};
  // The host holds all directions. Where it is the device, they count beside the slice that is packed.
  const bool is_host = !device.traits().is_accelerator;
  const Budget beside_all = is_host || vocabulary * row_bytes < device.budget.bytes
                                ? device.budget.less(vocabulary * row_bytes, "the model's unembedding")
                                : device.budget;
  batch_ = beside_all.rows(vocabulary * Index{sizeof(float)}, 512);
  // The buffer of the logits has a quarter to spare.
  slice_ = (is_host ? beside_all : device.budget).rows(row_bytes + 5 * batch_ * Index{sizeof(float)} / 4, vocabulary);
}

ExtremeLogits DecoderLogits::extremes(const Decoder& decoder, std::span<const FeatureId> features, Index tokens) const {
  tokens = std::min(tokens, model_.architecture.vocabulary);
  ExtremeLogits found{std::min(logits_kept, tokens)};
  if (features.empty()) return found;
  const Tensor directions = logit_directions(*model_.checkpoint(), hook_, jacobian_).narrow(0, 0, tokens);
  SlicedExtremes top(found.per_feature, true);
  SlicedExtremes bottom(found.per_feature, false);
  const Index slices = ceil_div(tokens, slice_);
  Buffer buffer(device_, at::kFloat);
  Progress progress("logits", "features", std::ssize(features));
  for (Index slice = 0; slice < slices; ++slice) {
    const Linear unembed(directions.slice(0, slice * slice_, (slice + 1) * slice_).t(), {}, device_);
    top.start_slice(slice * slice_);
    bottom.start_slice(slice * slice_);
    for (Index first = 0; first < std::ssize(features); first += batch_) {
      const std::vector<Index> ids(features.begin() + first,
                                   features.begin() + std::min(first + batch_, std::ssize(features)));
      const Tensor logits = buffer.view({std::ssize(ids), unembed.outputs()});
      unembed.apply(matrix_of(decoder).index_select(0, to_tensor(ids, Device())).to(torch_device(device_)), logits);
      top.add(logits);
      bottom.add(logits);
      progress.update((slice * std::ssize(features) + first + std::ssize(ids)) / slices);
    }
  }
  found.top = top.joined();
  found.bottom = bottom.joined();
  return found;
}

std::vector<float> effects_on_token(const RunReader& run, const MovedWeights& moved, TokenId token) {
  const HubSettings hub = HubSettings::from_environment();
  const PretrainedDictionary dictionary =
      locate_origin(with_origin(run.settings, moved), run.summary.inputs, run.summary.d_sae, hub);
  const PretrainedModel model = locate_readout(dictionary, hub);
  if (token >= model.architecture.vocabulary) bad_input("the model {} has no token {}", model.resolved.name, token);
  const Hook hook = dictionary.recipe.predicted();
  const Tensor jacobian =
      jacobian_in(LensFile::open_if_better(run.folder, run.lens_identity()), hook, model.architecture);
  const Tensor direction = logit_directions(*model.checkpoint(), hook, jacobian, token).squeeze(0);
  return to_vector<float>(matrix_of({read_decoder(dictionary, hub).rows}).mv(direction));
}

}  // namespace mechgraph
