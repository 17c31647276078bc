#include "engine/compute/tiled_encoder.hpp"

#include "engine/compute/share_out.hpp"
#include "engine/compute/sparsify.hpp"

namespace mechgraph {
namespace {

/// A thread's tile of pre-activations, 256 kB, stays in its level 2 cache beside the operands.
constexpr Index tile_features = 256;
constexpr Index tile_tokens = 256;

}  // namespace

TiledEncoder::TiledEncoder(const Affine& weights, std::optional<Index> top_k, Precision precision, Batches batches)
    : top_k_(top_k), device_{.precision = precision}, bias_(weights.bias.contiguous()) {
  const Tensor& weight = weights.weight;
  if (batches == Batches::many && ScreenedEncoder::pays(weight.size(0), weight.size(1), top_k, precision)) {
    screened_.emplace(weight, bias_, top_k);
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
  std::vector<SparseCodes> blocks(ceil_div(inputs.size(0), block));
  share_out(std::ssize(blocks), [&](Index i) {
    const Tensor rows = inputs.slice(0, i * block, (i + 1) * block);
    blocks[i] = screened_ ? screened_->encode(rows) : encode_densely(rows);
  });
  SparseCodes codes;
  for (const SparseCodes& part : blocks) codes.append(part);
  return codes;
}

SparseCodes TiledEncoder::encode_densely(const Tensor& inputs) const {
  const Index tokens = inputs.size(0);
  const Tensor operand = inputs.to(operand_type(device_));
  std::vector<TokenSparsifier> sparsifiers(tokens, TokenSparsifier(top_k_));
  Buffer buffer(device_, at::kFloat);
  const std::optional<Int16Rows> rounded = rounded_ ? std::optional(Int16Rows(inputs)) : std::nullopt;
  for (Index first = 0; first < bias_.size(0); first += tile_features) {
    const Index width = std::min(tile_features, bias_.size(0) - first);
    const Tensor preactivations = buffer.view({tokens, width});
    if (rounded && rounded_) {
      rounded_->multiply(*rounded, bias_, preactivations, Epilogue::none, first);
    } else {
      tiles_[first / tile_features](operand, preactivations, Epilogue::none);
    }
    const std::span<const float> all = elements<float>(preactivations);
    for (Index token = 0; token < tokens; ++token)
      sparsifiers[token].add(all.subspan(token * width, width), static_cast<FeatureId>(first));
  }
  SparseCodes codes;
  for (TokenSparsifier& token : sparsifiers) token.finish(codes);
  return codes;
}

}  // namespace mechgraph
