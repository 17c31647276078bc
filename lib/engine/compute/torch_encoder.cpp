#include "engine/compute/torch_encoder.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/searchsorted.h>

#include "engine/compute/linear.hpp"

namespace mechgraph {
namespace {

/// Nearly all features are off. One pass finds the largest value in each run of this many, and only the runs that
/// can matter are read again.
constexpr Index run_length = 64;

Tensor counting(Index count, Index step, const Tensor& like) {
  return at::arange(0, count * step, step, like.options().dtype(at::kLong));
}

/// Both are [tokens, k].
CodeMatrix with_equal_rows(const Tensor& features, const Tensor& values) {
  return {counting(values.size(0) + 1, values.size(1), values), features.flatten(), values.relu().flatten()};
}

/// The k largest values lie within the k runs that have the largest maxima.
CodeMatrix largest_of(const Tensor& runs, Index k, Index d_sae) {
  const Tensor best_runs = std::get<1>(runs.amax(2).topk(std::min(k, runs.size(1)), 1, true, /*sorted=*/false));
  const Tensor candidates = runs.gather(1, best_runs.unsqueeze(2).expand({-1, -1, run_length})).flatten(1);
  const auto [values, places] = candidates.topk(k, 1, true, /*sorted=*/false);
  const Tensor features =
      best_runs.gather(1, places.div(run_length, "floor")).mul_(run_length).add_(places.remainder(run_length));
  const auto [sorted, order] = features.sort(1);
  // What the padding gives has the value 0, and must still name a feature.
  return with_equal_rows(sorted.clamp_max(d_sae - 1), values.gather(1, order));
}

CodeMatrix positive_of(const Tensor& runs) {
  const Index width = runs.size(1) * run_length;
  const Tensor live_runs = runs.amax(2).flatten().gt(0).nonzero().flatten();
  const Tensor candidates = runs.flatten(0, 1).index_select(0, live_runs).flatten();
  const Tensor found = candidates.gt(0).nonzero().flatten();
  const Tensor places =
      live_runs.index_select(0, found.div(run_length, "floor")).mul_(run_length).add_(found.remainder(run_length));
  return {at::searchsorted(places, counting(runs.size(0) + 1, width, runs)), places.remainder(width),
          candidates.index_select(0, found)};
}

}  // namespace

CodeMatrix torch_sparsify(const Tensor& preactivations, const Sparsity& sparsity) {
  const Index d_sae = preactivations.size(1);
  if (sparsity.by_group) {
    const Index groups = sparsity.top_k.value_or(1);
    const auto [values, places] = preactivations.unflatten(1, {groups, -1}).max(2);
    return with_equal_rows(places.add(counting(groups, d_sae / groups, values)), values);
  }
  const Index padding = ceil_div(d_sae, run_length) * run_length - d_sae;
  const Tensor runs = (padding == 0 ? preactivations : at::constant_pad_nd(preactivations, {0, padding}))
                          .unflatten(1, {-1, run_length});
  return sparsity.top_k ? largest_of(runs, *sparsity.top_k, d_sae) : positive_of(runs);
}

CodeMatrix encode_in_tiles(
    const Tensor& inputs, Index d_sae, const Device& device, const Tensor& scratch,
    const std::function<CodeMatrix(const Tensor& operand, const Tensor& preactivations)>& encode) {
  // Sparsifying may copy the tile once, and the other half of the budget is the model's.
  const Budget tile{std::min(device.traits().tile_bytes, device.budget.share(4).bytes)};
  const Index most = scratch.defined() ? scratch.numel() / d_sae : Index{1} << 20;
  const Index rows = std::min({inputs.size(0), most, tile.rows(d_sae * Index{sizeof(float)}, Index{1} << 20)});
  const Tensor memory =
      scratch.defined() ? scratch.narrow(0, 0, rows * d_sae).view({rows, d_sae}) : inputs.new_empty({rows, d_sae});
  std::vector<CodeMatrix> tiles;
  for (const Tensor& operand : inputs.to(operand_type(device)).split(rows))
    tiles.push_back(encode(operand, memory.narrow(0, 0, operand.size(0))));
  return CodeMatrix::joined(tiles);
}

Encoder torch_encoder(const Affine& weights, const Sparsity& sparsity, const Device& device) {
  return [layer = Linear(weights.weight, weights.bias, device), sparsity, device](const Tensor& inputs) {
    return encode_in_tiles(inputs, layer.outputs(), device, {},
                           [&](const Tensor& operand, const Tensor& preactivations) {
                             layer.apply(operand, preactivations);
                             return torch_sparsify(preactivations, sparsity);
                           });
  };
}

}  // namespace mechgraph
