#include "engine/edges/folded.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

namespace mechgraph {
namespace {

/// The linear layer that equals a norm's gain and bias followed by `reader`. The norm may be undefined.
Affine fold_norm(const Affine& norm, const Affine& reader) {
  if (!norm.weight.defined()) return reader;
  return {reader.weight.mul(norm.weight.unsqueeze(1)), reader.weight.t().mv(norm.bias).add(reader.bias)};
}

}  // namespace

Tensor centered(const Tensor& tensor, const Architecture& model) {
  return model.rms_norm ? tensor : tensor.sub(tensor.mean(-1, /*keepdim=*/true));
}

FoldedAttention::FoldedAttention(const BlockWeights& block, const AttentionSpec& spec, const Architecture& model) {
  const Index heads = spec.heads;
  const auto ungrouped = [&](const Tensor& x) {
    return at::cat({x.narrow(0, 0, heads), x.slice(0, heads).repeat_interleave(heads / spec.kv_heads, 0)}).contiguous();
  };
  const Affine joined = fold_norm(block.mixer_norm, block.attention.qkv);
  qkv = {ungrouped(joined.weight.unflatten(1, {-1, spec.d_head}).transpose(0, 1)),
         ungrouped(joined.bias.view({-1, spec.d_head}))};
  if (spec.qk_norm == AttentionSpec::QkNorm::none) {
    for (const Tensor& tensor : {qkv.weight, qkv.bias}) tensor.narrow(0, 0, heads).mul_(spec.scale);
  } else {
    const auto for_each_head = [&](const Tensor& gain) {
      return gain.view({-1, 1, spec.d_head}).repeat_interleave(spec.width() / gain.numel(), 0);
    };
    qk_gains = at::stack({for_each_head(block.attention.query_norm.weight.mul(spec.scale)),
                          for_each_head(block.attention.key_norm.weight)});
  }
  if (spec.qk_norm == AttentionSpec::QkNorm::all_heads) {
    for (const Range columns : {Range{0, spec.width()}, {spec.width(), (heads + spec.kv_heads) * spec.d_head}})
      all_heads.push_back({joined.weight.slice(1, columns.begin, columns.end).clone(),
                           joined.bias.slice(0, columns.begin, columns.end)});
  }

  Tensor bias = block.mixer_out.bias;
  if (spec.passes_value_bias()) {
    const Tensor of_values = qkv.bias.narrow(0, 2 * heads, heads);
    bias = bias.add(block.mixer_out.weight.t().mv(of_values.flatten()));
    of_values.zero_();
  }
  out = {centered(block.mixer_out.weight, model).contiguous().unflatten(0, {heads, -1}),
         centered(bias, model).div(heads)};
}

FoldedMlp::FoldedMlp(const BlockWeights& block, const Architecture& model)
    : in(fold_norm(block.mlp_norm, block.mlp.in)),
      out{centered(block.mlp.out.weight, model), centered(block.mlp.out.bias, model)},
      mean{block.mlp.out.weight.narrow(1, 0, 1).sub(out.weight.narrow(1, 0, 1)),
           block.mlp.out.bias.sub(out.bias).narrow(0, 0, 1)} {
  if (!block.mlp.up.weight.defined()) return;
  const Affine up = fold_norm(block.mlp_norm, block.mlp.up);
  in = {at::cat({in.weight, up.weight}, 1), at::cat({in.bias, up.bias})};
}

}  // namespace mechgraph
