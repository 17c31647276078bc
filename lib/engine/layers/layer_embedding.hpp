#pragma once

#include "engine/layers/mlp.hpp"
#include "engine/layers/norm.hpp"

namespace mechgraph {

/// The layer through which Gemma 4's small models give a block an embedding of the token: a gated MLP whose gate reads
/// the stream, and whose second factor is that embedding.
class LayerEmbedding {
 public:
  struct Record {
    Tensor slopes;
    Norm::Record norm;
  };

  LayerEmbedding(const MlpSpec& spec, const BlockWeights& weights, const Architecture& model, const Device& device,
                 Passes passes);

  /// What it adds to the stream. `embedding` is [tokens, d_mlp]. `record` is null without a tape.
  Tensor forward(const Tensor& stream, const Tensor& embedding, Record* record) const;
  /// From the gradient of that result to that of the stream.
  Tensor backward(const Record& record, const Tensor& gradient) const;

 private:
  MlpSpec spec_;
  Linear gate_, out_;
  Norm norm_;
};

}  // namespace mechgraph
