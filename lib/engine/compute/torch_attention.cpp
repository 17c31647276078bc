#include "engine/compute/torch_attention.hpp"

#include <ATen/Context.h>
#include <ATen/ops/_flash_attention_forward.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/scaled_dot_product_attention.h>

#include <limits>
#include <numeric>

namespace mechgraph {
namespace {

/// Sequences that are padded to one length.
struct Rectangle {
  Index sequences, length;
};

/// Where the tokens of a batch lie in its rectangles, which follow each other.
struct PaddedLayout {
  explicit PaddedLayout(const std::vector<Index>& offsets) : slot_of_token(offsets.back()) {
    const auto length_of = [&](Index sequence) { return offsets[sequence + 1] - offsets[sequence]; };
    std::vector<Index> order(offsets.size() - 1);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), length_of);
    for (const Index sequence : order) {
      const Index length = length_of(sequence);
      if (length == 0) break;
      // Padding costs less than another launch of the kernels, up to a quarter of a row or a few tokens.
      if (rectangles.empty() || length + std::max<Index>(rectangles.back().length / 4, 16) < rectangles.back().length)
        rectangles.push_back({0, length});
      ++rectangles.back().sequences;
      std::iota(&slot_of_token[offsets[sequence]], &slot_of_token[offsets[sequence]] + length,
                std::ssize(token_of_slot));
      // No token sees what comes after it, so any finite padding will do.
      for (Index i = 0; i < rectangles.back().length; ++i)
        token_of_slot.push_back(offsets[sequence] + std::min(i, length - 1));
    }
  }

  std::vector<Rectangle> rectangles;
  std::vector<Index> token_of_slot, slot_of_token;
};

/// The fused kernels have no cap and no sinks, and would need a whole mask for a window. A block of queries at a time,
/// so that memory grows only with the tokens.
Tensor explicit_attention(const AttentionShape& shape, const Tensor& queries, const Tensor& keys, const Tensor& values,
                          const Tensor& sinks) {
  constexpr Index block = 128;
  std::vector<Tensor> parts;
  for (Index first = 0; first < queries.size(2); first += block) {
    const Index end = std::min(first + block, queries.size(2));
    const Index start = shape.first_seen(first);
    const Tensor barred = queries.new_full({end - first, end - start}, -std::numeric_limits<float>::infinity());
    const Tensor unseen = barred.triu(first - start + 1);
    if (shape.window) unseen.add_(barred.tril(first - start - *shape.window));
    const Tensor pattern =
        attention_pattern(queries.slice(2, first, end), keys.slice(2, start, end), unseen, shape, by_head(sinks));
    parts.push_back(pattern.matmul(values.slice(2, start, end)));
  }
  return at::cat(parts, 2);
}

/// From [sequences, length, heads + 2 kv_heads, d_head] to [sequences x length, heads, d_head].
Tensor attend_rectangle(const AttentionShape& shape, const Tensor& qkv, const Tensor& sinks) {
  std::vector<Tensor> parts = qkv.transpose(1, 2).split_with_sizes({shape.heads, shape.kv_heads, shape.kv_heads}, 1);
  // The fused kernel for fp32 does not take shared heads.
  for (Index i = 1; i < 3 && shape.kv_heads < shape.heads; ++i)
    parts[i] = parts[i].repeat_interleave(shape.heads / shape.kv_heads, 1);
  const Tensor mixed =
      shape.cap || sinks.defined() || shape.first_seen(qkv.size(1) - 1) > 0
          ? explicit_attention(shape, parts[0], parts[1], parts[2], sinks)
          : at::scaled_dot_product_attention(parts[0], parts[1], parts[2], {}, 0, /*is_causal=*/true, shape.scale);
  return mixed.transpose(1, 2).flatten(0, 1);
}

/// FlashAttention takes the sequences as they lie, and shared heads as they are. `offsets` is int32.
Tensor flash_attention(const AttentionShape& shape, const Tensor& qkv, const Tensor& offsets, Index longest) {
  const std::vector<Tensor> parts = qkv.split_with_sizes({shape.heads, shape.kv_heads, shape.kv_heads}, 1);
  // Its window counts the tokens before the query's own.
  const std::optional<Index> left =
      shape.first_seen(longest - 1) > 0 ? std::optional(shape.window.value() - 1) : std::nullopt;
  return std::get<0>(at::_flash_attention_forward(parts[0], parts[1], parts[2], offsets, offsets, longest, longest,
                                                  /*dropout_p=*/0, /*is_causal=*/true, /*return_debug_mask=*/false,
                                                  shape.scale, left, left ? std::optional<Index>(0) : std::nullopt));
}

}  // namespace

Tensor attention_pattern(const Tensor& queries, const Tensor& keys, const Tensor& bias, const AttentionShape& shape,
                         const Tensor& sinks) {
  const at::NoTF32Guard in_fp32;
  const Tensor products = queries.matmul(keys.mT());
  const std::optional<double> cap = shape.cap;
  const Tensor scores = cap ? bias.add(products.mul(shape.scale / *cap).tanh(), *cap) : bias.add(products, shape.scale);
  if (!sinks.defined()) return scores.softmax(-1);
  return at::cat({scores, sinks.expand_as(scores.narrow(-1, 0, 1))}, -1).softmax(-1).slice(-1, 0, -1);
}

FusedAttention torch_attention(const AttentionShape& shape, const std::vector<Index>& offsets, const Device& device) {
  const PaddedLayout layout(offsets);
  return [shape, rectangles = layout.rectangles, tokens = to_tensor(layout.token_of_slot, device),
          slots = to_tensor(layout.slot_of_token, device),
          starts = to_tensor(offsets, device).to(at::kInt)](const Tensor& qkv, const Tensor& sinks, const Tensor& out) {
    if (qkv.scalar_type() == at::kBFloat16 && !rectangles.empty()) {
      out.copy_(flash_attention(shape, qkv, starts, rectangles.front().length));
      return;
    }
    std::vector<Tensor> mixed;
    Index first = 0;
    for (const auto [sequences, length] : rectangles) {
      const Tensor rows = qkv.index_select(0, tokens.narrow(0, first, sequences * length));
      mixed.push_back(attend_rectangle(shape, rows.unflatten(0, {sequences, length}), sinks).to(out.scalar_type()));
      first += sequences * length;
    }
    Tensor target = out;
    at::index_select_out(target, mixed.size() == 1 ? mixed.front() : at::cat(mixed), 0, slots);
  };
}

}  // namespace mechgraph
