#pragma once

#include "engine/attribution_graph/attribution_graph.hpp"
#include "engine/layers/frozen_attention.hpp"
#include "engine/layers/head.hpp"
#include "engine/tracing/transcoder.hpp"

// A transcoder's error is the MLP's output less its bias, its skip, and the decoder rows of the active features that
// write there. It stands for the block's whole MLP, experts included. An edge's path may go through attention and
// through skips, but through no other feature. So a target's weights add up to its value, less a constant from the
// biases and the embeddings of the positions. A difference of two logits starts with the first token's probability.

namespace mechgraph {

/// A token's logit, or the difference of two tokens' logits.
struct LogitTarget {
  TokenId token;
  /// -1 for none.
  TokenId minus = -1;

  auto operator<=>(const LogitTarget&) const = default;
};

/// Which next tokens a graph explains.
struct LogitChoice {
  /// The fewest that reach this probability together, but no more than `most`.
  double probability = 0.95;
  Index most = 10;
  /// If there are any, these instead.
  std::vector<LogitTarget> targets;
};

/// What the real model did with one prompt.
struct PromptTrace {
  /// Each is [positions, d_model].
  struct Layer {
    /// Before the block.
    Tensor stream;
    /// What the transcoder read, and the activations at the hook that it predicts.
    Tensor inputs, outputs;
    /// What the embedding for this block added, where it has one. That counts as the token's.
    Tensor embedded;
    /// For each position. Where the transcoder does not read, it has no features.
    std::vector<bool> is_read;
  };

  std::vector<TokenId> tokens;
  /// With no edges.
  AttributionGraph graph;
  std::vector<Layer> layers;
  /// Without the MLPs' records.
  Tape tape;
  /// At the last position: the last norm's record, the head's state [1, d_model], and the prediction [vocabulary].
  Norm::Record final_norm;
  Tensor final_state, probabilities;
};

/// A model with a transcoder for each MLP. With a trace, it is linear: the local replacement model of that prompt.
class ReplacementModel {
 public:
  /// What is left of a block when its patterns and its MLP are frozen.
  struct LinearBlock {
    FrozenAttention attention;
    Norm mlp_norm, mlp_out_norm;
    double stream_scale;
  };

  /// Refuses by name a model whose mixers are not linear in their values once their patterns are frozen.
  static void require_linear_blocks(const Architecture& model);

  /// `read` gives the transcoder of a layer.
  ReplacementModel(const Checkpoint& checkpoint, const std::function<TranscoderWeights(Index)>& read, Device device);

  /// What it holds on the device, without the transcoders. And what the passes over one prompt add to that.
  static Index weight_bytes(const Architecture& model, const Device& device);
  static Index prompt_bytes(const Architecture& model, Index positions, const Device& device);

  const Architecture& architecture() const { return architecture_; }
  const Device& device() const { return device_; }
  const Transcoder& transcoder(Index layer) const { return transcoders_[layer]; }
  const LinearBlock& block(Index layer) const { return blocks_[layer]; }
  const Head& head() const { return head_; }
  Transformer& transformer() { return transformer_; }

  /// The first position has no features, since a model's activations there are unlike all others.
  PromptTrace trace(const std::vector<TokenId>& tokens, const LogitChoice& logits);
  /// [positions, d_model], without the embeddings of the positions.
  Tensor token_vectors(const PromptTrace& trace) const;

  /// What a state of the head adds to these tokens' logits, less the mean and before any cap: [tokens, d_model].
  Tensor logit_vectors(const std::vector<Index>& tokens) const { return head_.rows_of(tokens).weight; }
  /// The targets' vectors for the logit nodes of a graph, some of which may be differences.
  Tensor target_vectors(const std::vector<GraphNode>& logits) const;
  /// From states of the head to [states, vocabulary].
  Tensor probabilities(const Tensor& states) const { return head_.log_probabilities(states).exp_(); }

 private:
  std::vector<GraphNode> find_features(const std::vector<TokenId>& tokens, std::vector<PromptTrace::Layer>& layers);

  Architecture architecture_;
  Device device_;
  Transformer transformer_;
  std::vector<LinearBlock> blocks_;
  std::vector<Transcoder> transcoders_;
  Head head_;
  /// On the host, and undefined unless positions are learned.
  Tensor position_embedding_;
};

}  // namespace mechgraph
