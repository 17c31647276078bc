#include "engine/compute/torch_encoder.hpp"

#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/nonzero_static.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/where.h>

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

/// The same in a fixed number of entries, so that the host need not know how many values are positive.
CodeMatrix positive_within(const Tensor& runs, Index room) {
  const Index tokens = runs.size(0);
  const Index width = runs.size(1) * run_length;
  const Index entries = tokens * std::min(room, width);
  const Tensor is_live = runs.amax(2).flatten().gt(0);
  const Tensor live_runs = at::nonzero_static(is_live, std::min(entries, is_live.size(0))).flatten();
  const Tensor candidates = runs.flatten(0, 1).index_select(0, live_runs.clamp_min(0));
  const Tensor is_positive = candidates.gt(0).logical_and_(live_runs.ge(0).unsqueeze(1)).flatten();
  const Tensor found = at::nonzero_static(is_positive, entries).flatten();
  const Tensor known = found.clamp_min(0);
  const Tensor true_places =
      live_runs.index_select(0, known.div(run_length, "floor")).mul_(run_length).add_(known.remainder(run_length));
  // The spare entries are zeros of feature 0. They are dealt to all tokens, since a thread sums a token's entries.
  const Tensor spare_places = counting(entries, 1, runs).remainder_(tokens).mul_(width);
  const auto [places, order] = at::where(found.ge(0), true_places, spare_places).sort();
  return {at::searchsorted(places, counting(tokens + 1, width, runs)), places.remainder(width),
          candidates.flatten().index_select(0, known).masked_fill_(found.lt(0), 0).index_select(0, order),
          is_live.sum().gt(live_runs.size(0)).logical_or_(is_positive.sum().gt(entries))};
}

}  // namespace

CodeMatrix torch_sparsify(const Tensor& preactivations, const Sparsity& sparsity, std::optional<Index> room) {
  const Index d_sae = preactivations.size(1);
  if (sparsity.by_group) {
    const Index groups = sparsity.top_k.value_or(1);
    const auto [values, places] = preactivations.unflatten(1, {groups, -1}).max(2);
    return with_equal_rows(places.add(counting(groups, d_sae / groups, values)), values);
  }
  const Index padding = ceil_div(d_sae, run_length) * run_length - d_sae;
  const Tensor runs = (padding == 0 ? preactivations : at::constant_pad_nd(preactivations, {0, padding}))
                          .unflatten(1, {-1, run_length});
  if (sparsity.top_k) return largest_of(runs, *sparsity.top_k, d_sae);
  return room && !runs.is_cpu() ? positive_within(runs, *room) : positive_of(runs);
}

Encoder torch_encoder(const Affine& weights, const Sparsity& sparsity, const Device& device) {
  return [layer = Linear(weights.weight, weights.bias, device), sparsity, device](const Tensor& inputs,
                                                                                  std::optional<Index> room) {
    // Sparsifying may copy the tile once, and the other half of the budget is the model's.
    const Budget tile{std::min(device.traits().tile_bytes, device.budget.share(4).bytes)};
    const Index rows = std::min(inputs.size(0), tile.rows(layer.outputs() * Index{sizeof(float)}, Index{1} << 20));
    const Tensor memory = inputs.new_empty({rows, layer.outputs()});
    std::vector<CodeMatrix> tiles;
    for (const Tensor& operand : inputs.to(operand_type(device)).split(rows)) {
      const Tensor preactivations = memory.narrow(0, 0, operand.size(0));
      layer.apply(operand, preactivations);
      tiles.push_back(torch_sparsify(preactivations, sparsity, room));
    }
    return CodeMatrix::joined(tiles);
  };
}

}  // namespace mechgraph
