#include "circuits/masked/folded.hpp"

#include <cmath>

namespace mechgraph {

Affine fold_norm(const Affine& norm, const Affine& reader) {
  const Tensor bias = reader.weight.t().mv(norm.bias);
  return {reader.weight.mul(norm.weight.unsqueeze(1)), reader.bias.defined() ? bias.add(reader.bias) : bias};
}

Tensor centered(const Tensor& tensor) {
  return tensor.sub(tensor.mean(-1, /*keepdim=*/true));
}

FoldedBlock::FoldedBlock(const BlockWeights& block, Index heads)
    : mlp_in(fold_norm(block.mlp_norm, block.mlp_in)),
      mlp_out{centered(block.mlp_out.weight), centered(block.mlp_out.bias)} {
  const Affine joined = fold_norm(block.attention_norm, block.qkv);
  qkv = {joined.weight.unflatten(1, {3 * heads, -1}).transpose(0, 1).contiguous(), joined.bias.view({3 * heads, -1})};
  for (const Tensor& tensor : {qkv.weight, qkv.bias}) tensor.narrow(0, 0, heads).div_(std::sqrt(qkv.bias.size(1)));

  // Attention's weights sum to 1, so a value bias passes through it unchanged.
  const Tensor value_bias = qkv.bias.narrow(0, 2 * heads, heads);
  const Tensor bias = block.attention_out.bias.add(block.attention_out.weight.t().mv(value_bias.flatten()));
  value_bias.zero_();
  out = {centered(block.attention_out.weight).contiguous().unflatten(0, {heads, -1}), centered(bias).div(heads)};
}

}  // namespace mechgraph
