#pragma once

#include "dictionary_set/choice/chosen_dictionaries.hpp"
#include "engine/tracing/transcoder.hpp"

namespace mechgraph {

/// The health check of a transcoder for each MLP, made on their weights as they are read. Unlike `LoadedDictionaries`
/// it adds up what earlier layers write to an MLP's output, and so can judge a cross-layer transcoder. Not collective.
class TranscoderCheck {
 public:
  /// Runs the model on plain English, unless all have passed already. The first two arguments must outlive it.
  TranscoderCheck(const ChosenDictionaries& transcoders, const Checkpoint& checkpoint, const Device& device);

  /// For each layer in turn. A failure is refused as the transcoder's rule says.
  void judge(Index layer, const TranscoderWeights& weights);

 private:
  struct Layer {
    HealthCheck check;
    /// On the host, batch by batch, each [tokens, d_model].
    std::vector<Tensor> inputs, targets;
    /// What the features of the layers so far write to it, [tokens, d_model]. Undefined for nothing.
    Tensor written;
  };

  /// Adds what a layer's features write to the outputs of that layer and of later ones.
  void decode(Index layer, const SparseCodes& codes, const Transcoder& transcoder);

  const Checkpoint* checkpoint_;
  /// The layers that have not passed already, by their numbers.
  std::map<Index, Layer> layers_;
};

}  // namespace mechgraph
