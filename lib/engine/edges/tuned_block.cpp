#include "engine/edges/tuned_block.hpp"

#include <ATen/ops/linalg_vecdot.h>

#include <exception>
#include <numeric>

#include "engine/edges/tree_attention.hpp"
#include "engine/layers/activation.hpp"

namespace mechgraph {

TunedBlock::TunedBlock(const FoldedAttention& attention, const FoldedMlp& mlp, const Device& device)
    : all_qkv(attention.qkv.weight.transpose(0, 1).flatten(1), attention.qkv.bias.flatten(), device),
      all_out(attention.out.weight.flatten(0, 1), attention.out.bias.mul(attention.out.weight.size(0)), device),
      mlp_in(mlp.in, device),
      mlp_out(mlp.out, device),
      mlp_mean(mlp.mean),
      operands(operand_type(device)) {
  for (Index i = 0; i < attention.qkv.weight.size(0); ++i)
    qkv.emplace_back(Affine{attention.qkv.weight[i], attention.qkv.bias[i]}, device);
  for (Index i = 0; i < attention.out.weight.size(0); ++i)
    out.emplace_back(Affine{attention.out.weight[i], attention.out.bias}, device);
}

void TunedBlock::run_whole(const Architecture& model, Index layer, const Batch& batch, const Rotary& rotary, Index rows,
                           const Tensor& stream, const Tensor& record) const {
  const BlockSpec& spec = model.blocks[layer];
  const AttentionSpec& attention = *spec.attention();
  const Tensor input = normalized_stream(stream, model);
  const Tensor projected = all_qkv(input).unflatten(1, {-1, attention.d_head});
  rotary.rotate(projected.narrow(1, 0, 2 * attention.heads));
  const Tensor mixed = record.narrow(0, 0, rows).narrow(1, 0, attention.width());
  std::vector<Index> heads(attention.heads);
  std::iota(heads.begin(), heads.end(), 0);
  for_each_head(heads, [&](Index head) {
    const Tensor own = projected.unflatten(1, {3, -1}).select(2, head).transpose(0, 1).contiguous();
    const Tensor result = own.new_empty({rows, attention.d_head});
    attend(batch.contexts, attention, own, own.new_empty({batch.contexts.total()}), result);
    mixed.narrow(1, head * attention.d_head, attention.d_head).copy_(result);
  });
  const Tensor kept = stream.narrow(0, 0, rows).add_(all_out(mixed));

  const Tensor hidden = kept.new_empty({rows, spec.mlp.value().d_mlp}, operands);
  activate(mlp_in(spec.parallel_mlp ? input.narrow(0, 0, rows) : normalized_stream(kept, model)), hidden,
           spec.mlp.value(), nullptr);
  kept.add_(record.narrow(0, 0, rows).slice(1, attention.width()).copy_(mlp_out(hidden)));
}

Tensor normalized_stream(const Tensor& stream, const Architecture& model) {
  return stream.mul(
      at::linalg_vecdot(stream, stream).div_(model.d_model).add_(model.norm_epsilon).rsqrt_().unsqueeze(1));
}

void for_each_head(const std::vector<Index>& heads, const std::function<void(Index)>& work) {
  std::exception_ptr error;
  // One head alone gets all threads for its products.
#pragma omp parallel for schedule(dynamic) if (heads.size() > 1)
  for (const Index head : heads) {
    try {
      work(head);
    } catch (...) {
#pragma omp critical
      error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace mechgraph
