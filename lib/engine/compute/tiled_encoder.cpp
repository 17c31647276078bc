#include "engine/compute/tiled_encoder.hpp"

#include "engine/compute/share_out.hpp"

namespace mechgraph {
namespace {

/// A thread's tile of pre-activations, 256 kB, stays in its level 2 cache beside the operands.
constexpr Index tile_features = 256;
constexpr Index tile_tokens = 256;
/// Weights that serve one batch are rounded in parts of this many numbers, which stay in the level 3 cache.
constexpr Index part_weights = 1 << 20;

}  // namespace

TiledEncoder::TiledEncoder(const Affine& weights, std::optional<Index> top_k, Precision precision, Batches batches)
    : top_k_(top_k), device_{.precision = precision}, bias_(weights.bias.contiguous()) {
  const Tensor& weight = weights.weight;
  if (batches == Batches::many && ScreenedEncoder::pays(weight.size(0), weight.size(1), top_k, precision)) {
    screened_.emplace(weight, bias_, top_k);
  } else if (precision == Precision::int16 && batches == Batches::one) {
    weight_ = weight;
  } else if (precision == Precision::int16) {
    rounded_.emplace(weight);
  } else {
    tiles_.resize(ceil_div(weight.size(1), tile_features));
    share_out(std::ssize(tiles_), [&](Index tile) {
      const Index first = tile * tile_features;
      tiles_[tile] = device_.ops()->linear(
          {weight.slice(1, first, first + tile_features), bias_.slice(0, first, first + tile_features)});
    });
  }
}

SparseCodes TiledEncoder::encode(const Tensor& inputs) const {
  // Equal blocks, and equally many for each thread.
  const Index threads = at::get_num_threads();
  const Index block = ceil_div(inputs.size(0), threads * ceil_div(inputs.size(0), threads * tile_tokens));
  const Index count = ceil_div(inputs.size(0), block);
  const Index d_sae = bias_.size(0);
  const Index part = weight_.defined() ? ceil_div(part_weights, inputs.size(1) * tile_features) * tile_features : d_sae;
  std::vector<TokenBlock> blocks(count);
  std::vector<SparseCodes> results(count);
  for (Index first = 0; first < d_sae; first += part) {
    const Range features{first, std::min(first + part, d_sae)};
    const std::optional<Int16Matrix> rounded =
        weight_.defined() ? Int16Matrix(weight_.slice(1, features.begin, features.end)) : rounded_;
    share_out(count, [&](Index i) {
      const Tensor rows = inputs.slice(0, i * block, (i + 1) * block);
      if (screened_) {
        results[i] = screened_->encode(rows);
        return;
      }
      if (first == 0) {
        blocks[i] = {rows.to(operand_type(device_)), rounded ? std::optional(Int16Rows(rows)) : std::nullopt,
                     std::vector(rows.size(0), TokenSparsifier(top_k_))};
      }
      add_features(features, rounded ? &*rounded : nullptr, blocks[i]);
      if (features.end < d_sae) return;
      for (TokenSparsifier& token : blocks[i].sparsifiers) token.finish(results[i]);
      blocks[i] = TokenBlock();
    });
  }
  SparseCodes codes;
  for (const SparseCodes& result : results) codes.append(result);
  return codes;
}

void TiledEncoder::add_features(Range features, const Int16Matrix* rounded, TokenBlock& block) const {
  const Index tokens = block.operand.size(0);
  const Tensor bias = bias_.slice(0, features.begin, features.end);
  Buffer buffer(device_, at::kFloat);
  for (Index first = features.begin; first < features.end; first += tile_features) {
    const Index width = std::min(tile_features, features.end - first);
    const Tensor preactivations = buffer.view({tokens, width});
    if (rounded != nullptr && block.rounded) {
      rounded->multiply(*block.rounded, bias, preactivations, Epilogue::none, first - features.begin);
    } else {
      tiles_[first / tile_features](block.operand, preactivations, Epilogue::none);
    }
    const std::span<const float> all = elements<float>(preactivations);
    for (Index token = 0; token < tokens; ++token)
      block.sparsifiers[token].add(all.subspan(token * width, width), static_cast<FeatureId>(first));
  }
}

}  // namespace mechgraph
