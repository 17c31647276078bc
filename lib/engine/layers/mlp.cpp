#include "engine/layers/mlp.hpp"

#include "engine/layers/activation.hpp"

namespace mechgraph {
namespace {

Epilogue epilogue_of(Nonlinearity nonlinearity) {
  if (nonlinearity == Nonlinearity::silu) return Epilogue::silu;
  return nonlinearity == Nonlinearity::gelu_tanh ? Epilogue::gelu_tanh : Epilogue::gelu_erf;
}

}  // namespace

Mlp::Mlp(const MlpSpec& spec, const MlpWeights& weights, const Device& device, Passes passes)
    : spec_(spec), in_(weights.in, device, passes), out_(weights.out, device, passes) {
  if (spec.is_gated) up_.emplace(weights.up, device, passes);
}

void Mlp::forward(const Tensor& x, const Tensor& y, Workspace& workspace, Tensor* slopes) const {
  const Tensor hidden = workspace.hidden.view({x.size(0), spec_.d_mlp});
  if (slopes != nullptr || spec_.clamp) {
    const Tensor projected = y.new_empty({x.size(0), spec_.projected()});
    in_.apply(x, projected.narrow(1, 0, spec_.d_mlp));
    if (up_) up_->apply(x, projected.slice(1, spec_.d_mlp));
    activate(projected, hidden, spec_, slopes);
  } else {
    in_.apply(x, hidden, epilogue_of(spec_.nonlinearity));
    if (up_) up_->apply(x, hidden, Epilogue::multiply_output);
  }
  out_.apply(hidden, y);
}

Tensor Mlp::backward(const Tensor& slopes, const Tensor& gradient) const {
  const Tensor d_hidden = out_.backward(gradient);
  if (!up_) return in_.backward(d_hidden.mul_(slopes));
  const std::vector<Tensor> both = slopes.chunk(2, 1);
  return in_.backward(d_hidden.mul(both[0])).add_(up_->backward(d_hidden.mul(both[1])));
}

}  // namespace mechgraph
