#include "engine/spec/architecture.hpp"

namespace mechgraph {

Index Architecture::parameters(Index count) const {
  Index sum = d_model * (vocabulary + (learned_positions ? max_positions : 0)) +
              (vocabulary + d_model) * layers() * layer_embedding_width();
  for (Index layer = 0; layer < count; ++layer) sum += blocks[layer].weights(d_model);
  return sum;
}

double Architecture::flop_per_token(Index count, Index context_size) const {
  double sum = 2.0 * static_cast<double>(d_model * layers() * layer_embedding_width());
  for (Index layer = 0; layer < count; ++layer) sum += blocks[layer].flop(d_model, context_size);
  return sum;
}

}  // namespace mechgraph
