#pragma once

#include "engine/compute/tensors.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

/// 1 / sqrt(mean(x^2) + epsilon) over the last dimension, which stays with a size of 1. And x times that.
Tensor rms_scale(const Tensor& x, double epsilon);
Tensor rms_normalized(const Tensor& x, double epsilon);

/// The weights of a norm that has neither gain nor bias.
Affine unit_gain(Index width);

/// A layer norm or an RMS norm, as the architecture has them.
class Norm {
 public:
  /// What a backward pass needs: the result without gain and bias, and the factor [tokens, ..., 1] that made it.
  struct Record {
    Tensor normalized, scale;

    /// With only the factors of some tokens, which is all that a frozen norm needs.
    Record frozen_at(const Tensor& tokens) const {
      return {.scale = scale.defined() ? scale.index_select(0, tokens) : scale};
    }
  };

  /// With undefined weights it stands for a norm that the block does not have, and changes nothing.
  Norm(const Affine& weights, const Architecture& architecture, const Device& device);

  bool exists() const { return weights_.weight.defined(); }
  const Tensor& gain() const { return weights_.weight; }

  /// Normalises the last dimension of x, which is fp32. A scale that the record already has is used as it is. Where the
  /// norm does not exist, the result is x itself.
  Tensor operator()(const Tensor& x, Record* record = nullptr) const;
  /// The same for a result that only products read. Where the model `runs_as_stored` it is bf16, as x may be there.
  Tensor for_products(const Tensor& x, Record* record) const;
  /// Normalises without gain and bias.
  Tensor normalized(const Tensor& x, Record* record = nullptr) const;

  /// From the gradient of the result to that of x. It may have more leading dimensions than x. If `is_frozen`, the
  /// factor counts as a constant.
  Tensor backward(const Record& record, const Tensor& gradient, bool is_frozen = false) const {
    return normalized_backward(record, gain_backward(gradient), is_frozen);
  }
  /// Its two steps: to the gradient of `normalized`, and on from there.
  Tensor gain_backward(const Tensor& gradient) const { return exists() ? gradient.mul(gain()) : gradient; }
  Tensor normalized_backward(const Record& record, const Tensor& gradient, bool is_frozen) const;

 private:
  Affine weights_;
  /// The gain in bf16, for an RMS norm of a model that `runs_as_stored`.
  Tensor narrow_gain_;
  double epsilon_;
  bool is_rms_;
  /// In fp32 a CPU keeps to libtorch's operations, and so to the bits of stored results.
  bool is_exact_;
};

/// One member of a record that may be null.
template <typename Record, typename Member>
Member* part_of(Record* record, Member Record::* member) {
  return record == nullptr ? nullptr : &(record->*member);
}

}  // namespace mechgraph
