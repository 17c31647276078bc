#include "features/dictionary/tiled_encoder.hpp"

#include <ATen/Parallel.h>
#include <ATen/ops/linalg_vector_norm.h>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

/// A thread's tile of pre-activations, 256 kB, stays in its level 2 cache beside the operands.
constexpr Index tile_features = 256;
constexpr Index tile_tokens = 256;

/// bf16 has 8 significant bits, so each operand is off by at most 2^-8. The rest covers the sums in fp32.
constexpr double screening_error = 0x1p-7 * 1.03;

/// TopK computes some hundreds of features exactly before its threshold settles, which only a wide dictionary repays.
bool is_worth_screening(Index d_sae, std::optional<Index> top_k) {
  return onednn_supports(at::kBFloat16) && d_sae >= 512 * top_k.value_or(1);
}

MECHGRAPH_SIMD void add_margins(std::span<float> values, float length, const float* bounds) {
#pragma omp simd
  for (std::size_t i = 0; i < values.size(); ++i) values[i] += length * bounds[i];
}

MECHGRAPH_SIMD float dot(const float* a, const float* b, Index size) {
  return simd_dot(a, b, size);
}

}  // namespace

TiledEncoder::TiledEncoder(const Tensor& weight, const Tensor& bias, std::optional<Index> top_k, Precision precision)
    : top_k_(top_k),
      screens_(precision == Precision::fp32 && is_worth_screening(weight.size(1), top_k)),
      tile_device_{.precision = screens_ ? Precision::bf16 : precision} {
  if (screens_) exact_rows_ = weight.new_empty({weight.size(1), weight.size(0)});
  for (Index first = 0; first < weight.size(1); first += tile_features) {
    const Tensor tile = weight.slice(1, first, first + tile_features).contiguous();
    tiles_.emplace_back(tile, bias.slice(0, first, first + tile_features), tile_device_);
    if (screens_) exact_rows_.slice(0, first, first + tile_features).copy_(tile.t());
  }
  if (!screens_) return;
  bias_ = bias.contiguous();
  error_bounds_ = at::linalg_vector_norm(exact_rows_, 2, 1).mul(screening_error);
}

SparseCodes TiledEncoder::encode(const Tensor& inputs) const {
  // Equal blocks, and equally many for each thread.
  const Index threads = at::get_num_threads();
  const Index block = ceil_div(inputs.size(0), threads * ceil_div(inputs.size(0), threads * tile_tokens));
  std::vector<SparseCodes> blocks(ceil_div(inputs.size(0), block));
  at::parallel_for(0, std::ssize(blocks), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) blocks[i] = encode_block(inputs.slice(0, i * block, (i + 1) * block));
  });
  SparseCodes codes;
  for (const SparseCodes& part : blocks) codes.append(part);
  return codes;
}

SparseCodes TiledEncoder::encode_block(const Tensor& inputs) const {
  const Index tokens = inputs.size(0);
  const Index d_in = inputs.size(1);
  const Tensor operand = inputs.to(operand_type(tile_device_));
  const auto lengths = to_vector<float>(at::linalg_vector_norm(inputs, 2, 1));
  const auto data = [&](const Tensor& tensor) { return screens_ ? tensor.data_ptr<float>() : nullptr; };
  const float* const x = data(inputs);
  const float* const rows = data(exact_rows_);
  const float* const bias = data(bias_);
  const float* const bounds = data(error_bounds_);

  std::vector<TokenSparsifier> sparsifiers(tokens, TokenSparsifier(top_k_));
  Buffer buffer(tile_device_, at::kFloat);
  FeatureId first = 0;
  for (const Linear& tile : tiles_) {
    const Index width = tile.outputs();
    const Tensor preactivations = buffer.view({tokens, width});
    tile.apply(operand, preactivations);
    const std::span<float> all = elements<float>(preactivations);
    for (Index token = 0; token < tokens; ++token) {
      const std::span<float> values = all.subspan(token * width, width);
      if (!screens_) {
        sparsifiers[token].add(values, first);
        continue;
      }
      add_margins(values, lengths[token], bounds + first);
      const auto exact = [&](FeatureId id) { return dot(x + token * d_in, rows + id * d_in, d_in) + bias[id]; };
      sparsifiers[token].add(values, first, std::cref(exact));
    }
    first += static_cast<FeatureId>(width);
  }
  SparseCodes codes;
  for (TokenSparsifier& token : sparsifiers) token.finish(codes);
  return codes;
}

}  // namespace mechgraph
