#include "engine/model/embedding.hpp"

#include <ATen/ops/index_select.h>

namespace mechgraph {

Tensor positions_of(const Ragged<TokenId>& sequences, const Device& device, const std::vector<Index>& skipped) {
  std::vector<Index> positions;
  for (Index row = 0; row < sequences.rows(); ++row) {
    for (Index i = skipped.empty() ? 0 : skipped[row]; i < sequences.range(row).size(); ++i) positions.push_back(i);
  }
  return to_tensor(positions, device);
}

Embedding::Embedding(const Checkpoint& checkpoint, const Device& device)
    : device_(device),
      tokens_(checkpoint.token_embedding().mul_(checkpoint.architecture().embedding_scale).to(torch_device(device))),
      positions_(checkpoint.position_embedding()) {
  if (positions_.defined()) positions_ = positions_.to(torch_device(device));
}

void Embedding::apply(const std::vector<TokenId>& tokens, const Tensor& positions, Tensor out) const {
  at::index_select_out(out, tokens_, 0, to_tensor(std::vector<Index>(tokens.begin(), tokens.end()), device_));
  if (positions_.defined()) out += positions_.index_select(0, positions);
}

}  // namespace mechgraph
