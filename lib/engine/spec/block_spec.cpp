#include "engine/spec/block_spec.hpp"

namespace mechgraph {

Index BlockSpec::mixer_width() const {
  return std::visit([](const auto& kind) { return kind.width(); }, mixer);
}

Index BlockSpec::mixer_heads() const {
  return attention() != nullptr ? attention()->heads : std::get<DeltaNetSpec>(mixer).value_heads;
}

Index BlockSpec::mlp_weights(Index d_model) const {
  return (mlp ? mlp->weights(d_model) : 0) +
         (experts ? experts->count * (experts->each.weights(d_model) + d_model) : 0) +
         (layer_embedding ? 2 * layer_embedding->d_mlp * d_model : 0);
}

Index BlockSpec::weights(Index d_model) const {
  return std::visit([&](const auto& kind) { return kind.weights(d_model); }, mixer) + mlp_weights(d_model);
}

double BlockSpec::flop(Index d_model, Index context_size) const {
  const Index idle = experts ? (experts->count - experts->per_token) * experts->each.weights(d_model) : 0;
  return 2.0 * static_cast<double>(weights(d_model) - idle) +
         std::visit([&](const auto& kind) { return kind.flop(context_size); }, mixer);
}

Index BlockSpec::working_floats(Index context_size, bool is_accelerator) const {
  const auto of_mlp = [](const MlpSpec& spec) { return (spec.clamp ? 3 : 1) * spec.projected() + spec.d_mlp; };
  return std::visit([&](const auto& kind) { return kind.working_floats(context_size, is_accelerator); }, mixer) +
         std::max(mlp ? of_mlp(*mlp) : 0, experts ? of_mlp(experts->each) : 0);
}

Index BlockSpec::taped_mlp_floats(Index d_model) const {
  return (mlp ? mlp->projected() + d_model : 0) +
         (experts ? experts->per_token * (experts->each.projected() + d_model) : 0) +
         (layer_embedding ? layer_embedding->projected() + d_model : 0);
}

Index BlockSpec::taped_floats(Index d_model, Index context_size) const {
  return (output_norms ? 4 : 2) * d_model + taped_mlp_floats(d_model) +
         std::visit([&](const auto& kind) { return kind.taped_floats(context_size); }, mixer);
}

}  // namespace mechgraph
