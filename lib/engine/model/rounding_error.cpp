#include "engine/model/rounding_error.hpp"

#include <deque>

namespace mechgraph {

RoundingError rounding_error(const Checkpoint& checkpoint, Index blocks, const Ragged<TokenId>& sequences,
                             const Device& device) {
  if (blocks == 0) return {0, 0};
  // libtorch's kernels take the weights as they are, and packing them would cost more than a short pass.
  std::array workspaces{Workspace({.torch_name = "cpu"}), Workspace(device)};
  std::array<Tensor, 2> streams;
  std::deque<Tap> taps;
  std::deque<ForwardPass> passes;
  std::optional<Embedding> embedding;
  for (std::size_t side = 0; side < 2; ++side) {
    taps.push_back({{blocks - 1, Hook::Point::resid_post},
                    [&streams, side](const Tensor& stream) { streams[side] = stream.clone().cpu(); }});
    const Device& own = workspaces[side].device;
    if (!embedding || own.traits().is_accelerator) embedding.emplace(checkpoint, own);
    passes.emplace_back(checkpoint.architecture(), sequences, std::span(&taps.back(), 1), workspaces[side])
        .embed(*embedding);
  }
  embedding.reset();
  for (Index layer = 0; layer < blocks; ++layer) {
    const BlockWeights weights = checkpoint.block(layer);
    for (std::size_t side = 0; side < 2; ++side)
      passes[side].run(Block(checkpoint, layer, weights, workspaces[side].device, Passes::forward));
  }
  std::vector<Index> rows;
  for (Index row = 0; row < sequences.rows(); ++row) {
    for (Index i = sequences.offsets[row] + 1; i < sequences.offsets[row + 1]; ++i) rows.push_back(i);
  }
  for (Tensor& stream : streams) stream = stream.index_select(0, to_tensor(rows, {}));
  // A vector of zeros that stays so has no error, and one that is not finite in fp32 is for the job to refuse.
  const Tensor lengths = streams[0].norm(2, 1);
  const Tensor errors = streams[1].sub(streams[0]).norm(2, 1).div(lengths.clamp_min(1e-30)).nan_to_num(1, 1);
  errors.masked_fill_(lengths.isfinite().logical_not(), 0);
  return {errors.median().item<double>(), errors.max().item<double>()};
}

}  // namespace mechgraph
