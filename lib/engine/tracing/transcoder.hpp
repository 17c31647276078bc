#pragma once

#include "engine/compute/linear.hpp"
#include "engine/dictionary/dictionary.hpp"
#include "engine/dictionary/sites.hpp"

namespace mechgraph {

/// One layer of a set of transcoders, on the host.
struct TranscoderWeights {
  InputRecipe recipe;
  DictionaryConfig config;
  /// Both sides, but without the decoder.
  DictionaryWeights weights;
  /// Of those features, [features, layers that they write to, d_model]. The first of the layers is their own.
  std::function<Tensor(const std::vector<Index>& features)> decoder_rows;
};

/// What stands in for one MLP. A prompt has few tokens and uses few features, so its encoder is not packed, and of its
/// decoder only the rows in use go to the device.
class Transcoder {
 public:
  Transcoder(const Checkpoint& checkpoint, TranscoderWeights stored, Device device);

  /// What it holds on the device.
  static Index weight_bytes(const DictionaryConfig& config, bool has_skip, const Device& device);

  const InputRecipe& recipe() const { return sites_.recipe(); }
  const DictionaryConfig& config() const { return stored_.config; }

  /// From the activations at the hook that it reads, or at that which it predicts, to what it saw in its training. This
  /// is linear and symmetric, and so is its own backward pass.
  Tensor as_input(const Tensor& activations) const { return prepared(recipe().hook, activations); }
  Tensor as_target(const Tensor& activations) const { return prepared(recipe().predicted(), activations); }

  /// Of inputs [tokens, d_model].
  SparseCodes encode(const Tensor& inputs) const;
  /// [features, d_model].
  Tensor encoder_rows(const std::vector<Index>& features) const;
  Tensor decoder_rows(const std::vector<Index>& features) const;
  const Tensor& bias() const { return stored_.weights.decoder_bias; }

  /// Null without one.
  const Linear* skip() const { return skip_ ? &*skip_ : nullptr; }

 private:
  Tensor prepared(Hook hook, const Tensor& activations) const {
    return recipe().center ? sites_.prepare(hook, activations.flatten(0, -2).clone()).view_as(activations)
                           : activations;
  }

  TranscoderWeights stored_;
  Sites sites_;
  Device device_;
  std::optional<Linear> skip_;
};

}  // namespace mechgraph
