#pragma once

#include "engine/layers/feed_forward.hpp"
#include "engine/layers/layer_embedding.hpp"
#include "engine/layers/mixer.hpp"

namespace mechgraph {

/// The weights of one block, which no pass changes.
class Block {
 public:
  /// What a backward pass needs.
  struct Record {
    Norm::Record mixer_norm, mixer_out_norm;
    std::shared_ptr<MixerRecord> mixer;
    FeedForward::Record feed_forward;
    LayerEmbedding::Record layer_embedding;
  };

  Block(const Checkpoint& checkpoint, Index layer, const Device& device, Passes passes = Passes::forward)
      : Block(checkpoint, layer, checkpoint.block(layer), device, passes) {}
  /// With weights that are read already.
  Block(const Checkpoint& checkpoint, Index layer, const BlockWeights& weights, const Device& device, Passes passes);

  /// What it holds on the device.
  static Index weight_bytes(const Architecture& model, Index layer, const Device& device,
                            Passes passes = Passes::forward) {
    return model.blocks[layer].weights(model.d_model) * bytes_per_weight(device, passes);
  }

  Index layer() const { return layer_; }

  /// Changes the stream [rows, d_model] in place, as far as the pass's last tap. `record` is null without a tape.
  /// `earlier` is this block's record of the pass that has the skipped tokens and the frozen values, or null.
  void forward(const Tensor& stream, ForwardState& pass, Record* record, const Record* earlier) const;
  /// From the gradient of the stream after the block to that before it. The taps at `resid_pre` are left to the caller,
  /// as they are in `forward`.
  Tensor backward(const Record& record, Tensor gradient, BackwardState& pass) const;

 private:
  /// What the mixer adds to the stream. Undefined if the last tap came before that.
  Tensor mix(const Tensor& stream, ForwardState& pass, Record* record, const Record* earlier) const;
  Tensor mix_backward(const Record& record, const Tensor& gradient, BackwardState& pass) const;

  Index layer_;
  bool is_last_, is_parallel_;
  Norm mixer_norm_;
  std::shared_ptr<const Mixer> mixer_;
  Linear mixer_out_;
  Norm mixer_out_norm_;
  FeedForward feed_forward_;
  std::optional<LayerEmbedding> layer_embedding_;
  double stream_scale_;
};

}  // namespace mechgraph
