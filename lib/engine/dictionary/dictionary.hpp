#pragma once

#include "engine/codes/codes.hpp"
#include "engine/compute/ops.hpp"
#include "engine/dictionary/weights.hpp"
#include "engine/recipe/config.hpp"

namespace mechgraph {

inline Sparsity sparsity_of(const DictionaryConfig& config) {
  return {config.top_k, config.kind == DictionaryConfig::Kind::groupmax};
}

/// Waits for a batch's codes. It gives none if they needed more room than they were given.
using PendingCodes = std::function<std::optional<Encoded>()>;

/// A sparse autoencoder or a transcoder, ready to encode.
class Dictionary {
 public:
  struct Reconstructed {
    Encoded encoded;
    /// The prediction less its target, [tokens, d_out]. It is 0 for an outlier that the dictionary skips, and undefined
    /// for one layer of a cross-layer transcoder.
    Tensor error;
  };

  /// The device's budget is what is left for the work of a batch.
  Dictionary(const DictionaryConfig& config, const DictionaryWeights& weights, const Device& device)
      : Dictionary(config, [&](DictionarySide /*side*/) { return weights; }, device) {}
  /// The decoder's side is read once the encoder has been packed and freed, so that the host holds two matrices at
  /// most.
  Dictionary(const DictionaryConfig& config, const std::function<DictionaryWeights(DictionarySide)>& read,
             const Device& device);

  /// `inputs` is [tokens, d_in] in fp32, and `targets` what a transcoder should predict from them. All of `encoded`
  /// reaches the host in one copy.
  Reconstructed reconstruct(const Tensor& inputs, const Tensor& targets = {}) const;
  Encoded encode(const Tensor& inputs, const Tensor& targets = {}) const {
    return reconstruct(inputs, targets).encoded;
  }
  /// The codes alone, of outliers too. A transcoder needs no targets for them.
  SparseCodes codes_of(const Tensor& inputs) const;
  /// Starts `encode` without waiting for a GPU. `room` is as for an `Encoder`.
  PendingCodes start_encoding(const Tensor& inputs, const Tensor& targets, Index room) const {
    return start(inputs, targets, room).finish;
  }

  /// As `reconstruct`, but with the codes and the error of every token, for a caller with its own rule for outliers.
  /// The values include the inputs' normalisation: a feature adds its value times its decoder row to the prediction.
  Reconstructed decompose(const Tensor& inputs, const Tensor& targets) const;

  /// What normalising these inputs multiplies each token's prediction with, [tokens, 1]. Undefined means 1.
  Tensor output_scale(const Tensor& inputs) const;

  const DictionaryConfig& config() const { return config_; }
  const Tensor& decoder() const { return decoder_; }
  const Tensor& decoder_bias() const { return decoder_bias_; }

 private:
  /// A batch's codes and errors, still on the device.
  struct Coded {
    CodeMatrix codes;
    Tensor error;
    /// What each token's prediction was multiplied with, [tokens, 1]. Undefined means 1.
    Tensor scale;
  };

  struct Started {
    PendingCodes finish;
    /// As in `Coded`, and [tokens, 1] with 0 for an outlier and else 1.
    Tensor error, counts;
  };

  /// `offset` is the normalised input, less the decoder's bias if that is subtracted.
  CodeMatrix encode_offset(const Tensor& offset, std::optional<Index> room) const;
  /// What the encoder multiplies.
  Tensor offset_of(const Tensor& normalized) const;
  Coded code(const Tensor& inputs, const Tensor& targets, std::optional<Index> room) const;
  Started start(const Tensor& inputs, const Tensor& targets, std::optional<Index> room) const;
  void take_encoder(const DictionaryWeights& weights, const Device& device);

  DictionaryConfig config_;
  /// The thresholds are subtracted from its bias, so that a feature is on where its output is positive.
  Encoder encoder_;
  /// [d_sae]. Undefined means that all are 0.
  Tensor thresholds_;
  Tensor decoder_;
  Tensor decoder_bias_;
  Tensor skip_;
};

}  // namespace mechgraph
