#pragma once

#include <functional>
#include <string>

#include "engine/compute/tensors.hpp"

namespace mechgraph {

/// A model's stored tensors by their names, without a prefix such as "model.". Values come as fp32 on the CPU, which
/// the caller may change. A missing tensor or another shape is refused.
struct StoredTensors {
  std::function<bool(const std::string& name)> has;
  std::function<Tensor(const std::string& name, const Shape& shape)> load;
  /// Only these rows of the first dimension. This one also reads bytes, as numbers from 0 to 255.
  std::function<Tensor(const std::string& name, const Shape& shape, const std::vector<Index>& rows)> load_rows;
};

/// How a family stores its norms and its linear layers.
struct StoredStyle {
  /// A norm's gain is stored less 1.
  bool gains_less_one = false;
  /// A weight is [in, out], and not [out, in].
  bool is_conv1d = false;
};

/// Reads the layers of one module of a model, such as a block, into the engine's layout.
class TensorReader {
 public:
  TensorReader(StoredTensors source, StoredStyle style, Index d_model, bool rms_norm)
      : source_(std::move(source)), style_(style), d_model_(d_model), rms_norm_(rms_norm) {}

  /// The reader of a module inside this one.
  TensorReader within(std::string_view module) const;
  Index d_model() const { return d_model_; }

  bool has(const std::string& name) const { return source_.has(prefix_ + name); }
  Tensor tensor(const std::string& name, const Shape& shape) const { return source_.load(prefix_ + name, shape); }
  Tensor rows(const std::string& name, const Shape& shape, const std::vector<Index>& wanted) const {
    return source_.load_rows(prefix_ + name, shape, wanted);
  }

  /// By default over the stream's width.
  Affine norm(const std::string& module, Index width = 0) const;
  Affine linear(const std::string& module, Index in, Index out, bool has_bias = false) const;

 private:
  StoredTensors source_;
  StoredStyle style_;
  Index d_model_;
  bool rms_norm_;
  std::string prefix_;
};

/// A linear layer with this weight [in, out], and a bias of zeros.
Affine without_bias(const Tensor& weight);
/// The linear layer that has the outputs of all these, in their order.
Affine side_by_side(const std::vector<Affine>& layers);
/// The layers that have each of a layer's outputs in turn, in runs of `run`, where it has `count` kinds of them.
std::vector<Affine> interleaved_in(const Affine& layer, Index count, Index run);

}  // namespace mechgraph
