#include "engine/edges/folded.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

namespace mechgraph {

Affine fold_norm(const Affine& norm, const Affine& reader) {
  const Tensor bias = reader.weight.t().mv(norm.bias);
  return {reader.weight.mul(norm.weight.unsqueeze(1)), reader.bias.defined() ? bias.add(reader.bias) : bias};
}

Tensor centered(const Tensor& tensor, const Architecture& model) {
  return model.rms_norm ? tensor : tensor.sub(tensor.mean(-1, /*keepdim=*/true));
}

FoldedBlock::FoldedBlock(const BlockWeights& block, const Architecture& model)
    : mlp_in(fold_norm(block.mlp_norm, block.mlp.in)),
      mlp_out{centered(block.mlp.out.weight, model), centered(block.mlp.out.bias, model)} {
  if (model.gated_mlp) {
    const Affine up = fold_norm(block.mlp_norm, block.mlp.up);
    mlp_in = {at::cat({mlp_in.weight, up.weight}, 1), at::cat({mlp_in.bias, up.bias})};
  }
  const Index heads = model.heads;
  const auto ungrouped = [&](const Tensor& x) {
    return at::cat({x.narrow(0, 0, heads), x.slice(0, heads).repeat_interleave(heads / model.kv_heads, 0)})
        .contiguous();
  };
  const Affine joined = fold_norm(block.attention_norm, block.qkv);
  qkv = {ungrouped(joined.weight.unflatten(1, {-1, model.d_head}).transpose(0, 1)),
         ungrouped(joined.bias.view({-1, model.d_head}))};
  if (model.qk_norm) {
    qk_gains = at::stack({block.query_norm.weight.mul(model.attention_scale), block.key_norm.weight});
  } else {
    for (const Tensor& tensor : {qkv.weight, qkv.bias}) tensor.narrow(0, 0, heads).mul_(model.attention_scale);
  }

  // Attention's weights sum to 1, so a value bias passes through it unchanged.
  const Tensor value_bias = qkv.bias.narrow(0, 2 * heads, heads);
  const Tensor bias = block.attention_out.bias.add(block.attention_out.weight.t().mv(value_bias.flatten()));
  value_bias.zero_();
  out = {centered(block.attention_out.weight, model).contiguous().unflatten(0, {heads, -1}),
         centered(bias, model).div(heads)};
}

}  // namespace mechgraph
