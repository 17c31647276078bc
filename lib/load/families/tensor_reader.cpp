#include "load/families/tensor_reader.hpp"

#include <ATen/ops/cat.h>

#include "base/ragged.hpp"

namespace mechgraph {

TensorReader TensorReader::within(std::string_view module) const {
  TensorReader inner = *this;
  inner.prefix_.append(module).append(".");
  return inner;
}

Affine TensorReader::norm(const std::string& module, Index width) const {
  if (width == 0) width = d_model_;
  const Tensor gain = tensor(module + ".weight", {width}).add_(style_.gains_less_one ? 1 : 0);
  return {gain, rms_norm_ ? gain.new_zeros({width}) : tensor(module + ".bias", {width})};
}

Affine TensorReader::linear(const std::string& module, Index in, Index out, bool has_bias) const {
  const Tensor weight =
      style_.is_conv1d ? tensor(module + ".weight", {in, out}) : tensor(module + ".weight", {out, in}).t();
  return has_bias ? Affine{weight, tensor(module + ".bias", {out})} : without_bias(weight);
}

Affine without_bias(const Tensor& weight) {
  return {weight, weight.new_zeros({weight.size(1)})};
}

Affine side_by_side(const std::vector<Affine>& layers) {
  return {at::cat(column(layers, &Affine::weight), 1), at::cat(column(layers, &Affine::bias))};
}

std::vector<Affine> interleaved_in(const Affine& layer, Index count, Index run) {
  std::vector<Affine> kinds;
  for (Index kind = 0; kind < count; ++kind) {
    const auto own = [&](const Tensor& x) {
      return x.unflatten(-1, {-1, count, run}).select(-2, kind).flatten(-2).contiguous();
    };
    kinds.push_back({own(layer.weight), own(layer.bias)});
  }
  return kinds;
}

}  // namespace mechgraph
