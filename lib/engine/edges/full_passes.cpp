#include "engine/edges/full_passes.hpp"

#include <algorithm>

namespace mechgraph {

bool FullPasses::has_all(Prompts prompts) const {
  return std::ranges::all_of(prompts, [&](const Prompt& prompt) { return places.contains(prompt); });
}

Tensor FullPasses::replacement(Prompts prompts, const Batch& batch, const Device& device) const {
  std::vector<Index> tokens(batch.rows());
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    Index token = places.at(prompts[i]).first_token;
    for (const Index row : batch.contexts[batch.ends[i]]) tokens[row] = token++;
  }
  return outputs.index_select(0, to_tensor(tokens, device));
}

Tensor FullPasses::target(Prompts prompts, const Device& device) const {
  std::vector<Index> rows(prompts.size());
  std::ranges::transform(prompts, rows.begin(), [&](const Prompt& prompt) { return places.at(prompt).prompt; });
  return targets.index_select(0, to_tensor(rows, device));
}

}  // namespace mechgraph
