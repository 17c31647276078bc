#include "engine/dictionary/sites.hpp"

namespace mechgraph {

Sites::Sites(const Checkpoint& checkpoint, InputRecipe recipe, const Device& device) : recipe_(std::move(recipe)) {
  if (recipe_.hook.point == Hook::Point::z && recipe_.folding.value_biases)
    value_bias_ = value_bias(checkpoint.block(recipe_.hook.layer), checkpoint.architecture().blocks[recipe_.hook.layer],
                             recipe_.folding.norms)
                      .to(torch_device(device));
}

Tensor Sites::prepare(Hook hook, Tensor activations) const {
  if (recipe_.center && hook.is_of_the_stream()) activations -= activations.mean(1, /*keepdim=*/true);
  if (hook == recipe_.hook && value_bias_.defined()) activations -= value_bias_;
  return activations;
}

void Sites::add_taps(std::vector<Tap>& taps, const Tensor& rows, const Visit& visit) const {
  const auto inputs = std::make_shared<Tensor>();
  taps.push_back({recipe_.hook, [=, this](const Tensor& activations) {
                    *inputs = prepare(recipe_.hook, activations.index_select(0, rows));
                  }});
  taps.push_back({recipe_.predicted(), [=, this](const Tensor& activations) {
                    const Tensor targets =
                        recipe_.output ? prepare(recipe_.predicted(), activations.index_select(0, rows)) : Tensor();
                    const Tensor change = visit(std::exchange(*inputs, {}), targets);
                    if (change.defined()) activations.index_add_(0, rows, change);
                  }});
}

}  // namespace mechgraph
