#include "engine/edges/edge_budget.hpp"

#include "base/error.hpp"
#include "engine/edges/batch_runner.hpp"

namespace mechgraph {

Budget left_beside(const MaskedModel::Footprint& footprint, const Budget& budget) {
  return budget.less(footprint.weight_bytes, "the model's weights, in the form that edges need");
}

Index most_batch_rows(const EdgeGraph& graph, const MaskedModel::Footprint& footprint, const Device& device,
                      bool with_corrupt) {
  const Index entries = graph.destinations() + graph.sources() * (with_corrupt ? 2 : 1);
  const Index rows = device.traits().table_bytes / (entries * graph.shape().d_model * Index{sizeof(float)});
  return device.budget.rows(footprint.bytes_per_row, std::clamp<Index>(rows, 1, BatchRunner::max_rows));
}

void require_room_for_rows(Index rows, const MaskedModel::Footprint& footprint, const Budget& budget) {
  budget.less(rows * footprint.bytes_per_row, fmt::format("the edges of {} tokens in one batch", rows));
}

bool can_remember(Index bytes, const Budget& budget) {
  // About 2,900 prompts of IOI on GPT-2 small.
  constexpr Index max_remembered_bytes = Index{4} << 30;
  return bytes <= std::min(budget.bytes / 2, max_remembered_bytes);
}

}  // namespace mechgraph
