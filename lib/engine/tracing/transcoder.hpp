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
  /// The decoder's rows, [features, layers that they write to, d_model]. The first of the layers is their own.
  std::function<Tensor(const std::vector<Index>& features)> decoder_rows;
  /// If it is set, `weights` has no encoder, and this reads it whenever all of it is needed.
  std::function<Tensor()> read_encoder;
  /// Each call of `decoder_rows` reads the whole decoder, so one should serve a whole prompt.
  bool reads_whole_decoder = false;
};

/// What stands in for one MLP. A prompt has few tokens and uses few features, so its encoder is not packed, and of its
/// decoder only the rows in use go to the device. Of matrices that stay in their files, it keeps the rows of the latest
/// prompt's features on the host.
class Transcoder {
 public:
  Transcoder(const Checkpoint& checkpoint, TranscoderWeights stored, Device device);

  /// What it holds on the device without its encoder, and what that adds.
  static Index weight_bytes(const DictionaryConfig& config, bool has_skip, const Device& device);
  static Index encoder_bytes(const DictionaryConfig& config) {
    return config.d_sae * config.d_in * Index{sizeof(float)};
  }

  const InputRecipe& recipe() const { return sites_.recipe(); }
  const DictionaryConfig& config() const { return stored_.config; }

  /// From the activations at the hook that it reads, or at that which it predicts, to what it saw in its training. This
  /// is linear and symmetric, and so is its own backward pass.
  Tensor as_input(const Tensor& activations) const { return prepared(recipe().hook, activations); }
  Tensor as_target(const Tensor& activations) const { return prepared(recipe().predicted(), activations); }

  /// The codes of a prompt's inputs [tokens, d_model]. Positions that are not read get no features.
  SparseCodes encode(const Tensor& inputs, const std::vector<bool>& is_read);
  /// The codes of other inputs of that prompt, where only the values of `features` are wanted. It may leave others out.
  SparseCodes encode_some(const Tensor& inputs, std::vector<Index> features) const;
  /// [features, d_model].
  Tensor encoder_rows(const std::vector<Index>& features) const;
  /// Not for several threads at once.
  Tensor decoder_rows(const std::vector<Index>& features) const;
  /// The most that it keeps on the host for the latest prompt.
  Index kept_bytes() const;
  const Tensor& bias() const { return stored_.weights.decoder_bias; }

  /// Null without one.
  const Linear* skip() const { return skip_ ? &*skip_ : nullptr; }

 private:
  Tensor prepared(Hook hook, const Tensor& activations) const {
    return recipe().center ? sites_.prepare(hook, activations.flatten(0, -2).clone()).view_as(activations)
                           : activations;
  }
  /// [d_model, d_sae], on the device.
  Tensor whole_encoder() const;
  /// `encoder` [d_model, n], `bias` and `threshold` are those of all features, or of some.
  SparseCodes codes_of(const Tensor& inputs, const Tensor& encoder, const Tensor& bias, const Tensor& threshold) const;
  /// Where the features are among `kept_`. Undefined if one is not there.
  Tensor places_among_kept(const std::vector<Index>& features) const;

  TranscoderWeights stored_;
  Sites sites_;
  Device device_;
  std::optional<Linear> skip_;
  /// The features of the latest prompt, rising, and their rows on the host. Those of the decoder are read on first use.
  std::vector<Index> kept_;
  Tensor kept_encoder_;
  mutable Tensor kept_decoder_;
};

}  // namespace mechgraph
