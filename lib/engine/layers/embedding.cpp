#include "engine/layers/embedding.hpp"

#include <ATen/ops/index_select.h>

namespace mechgraph {

Tensor positions_of(const Ragged<TokenId>& sequences, const Device& device) {
  std::vector<Index> positions;
  for (Index row = 0; row < sequences.rows(); ++row) {
    for (Index i = 0; i < sequences.range(row).size(); ++i) positions.push_back(i);
  }
  return to_tensor(positions, device);
}

Embedding::Embedding(const Checkpoint& checkpoint, const Device& device)
    : device_(device),
      tokens_(checkpoint.token_embedding().mul_(checkpoint.architecture().embedding_scale).to(torch_device(device))),
      positions_(checkpoint.position_embedding()) {
  if (positions_.defined()) positions_ = positions_.to(torch_device(device));
  if (checkpoint.architecture().layer_embedding_width() == 0) return;
  const LayerEmbeddingTable table = checkpoint.layer_embedding_table();
  for_each_block_ = ForEachBlock{
      {table.projection, device, Passes::forward}, {table.norm, checkpoint.architecture(), device}, table.rows};
}

Index Embedding::weight_bytes(const Architecture& model, const Device& device) {
  const Index rows = model.vocabulary + (model.learned_positions ? model.max_positions : 0);
  return model.d_model *
         (rows * Index{sizeof(float)} + model.layers() * model.layer_embedding_width() * device.traits().weight_bytes);
}

void Embedding::apply(const std::vector<TokenId>& tokens, const Tensor& positions, Tensor out) const {
  at::index_select_out(out, tokens_, 0, to_tensor(std::vector<Index>(tokens.begin(), tokens.end()), device_));
  if (positions_.defined()) out += positions_.index_select(0, positions);
}

Tensor Embedding::for_each_block(const std::vector<TokenId>& tokens, const Tensor& embedded) const {
  if (!for_each_block_) return {};
  const auto& [projection, norm, rows] = *for_each_block_;
  const Tensor projected = norm(projection(embedded).unflatten(1, {-1, norm.gain().size(0)}));
  return projected.add_(to_device(rows({tokens.begin(), tokens.end()}), device_).view_as(projected));
}

}  // namespace mechgraph
