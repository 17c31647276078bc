#pragma once

#include "dictionary_set/choice/chosen_dictionaries.hpp"
#include "engine/tracing/replacement_model.hpp"
#include "load/dictionaries/decoder.hpp"

namespace mechgraph {

/// A transcoder for each MLP of a model, found and checked but not loaded.
class TranscoderSet {
 public:
  /// Collective. Refuses any other dictionary, a layer without one, and a mix of per-layer and cross-layer ones.
  TranscoderSet(const Communicator& comm, const DictionaryChoice& choice, const ModelSettings& model, bool any_model);

  /// By layer.
  const ChosenDictionaries& chosen() const { return chosen_; }
  bool is_cross_layer() const { return !decoders_.empty(); }
  /// Of the model and all weights.
  std::string fingerprint() const;

  Index bytes_on(const Device& device) const;
  /// The decoders stay on the host, and those of a cross-layer transcoder on the disk.
  Index decoder_bytes() const;
  /// The model with them in place of its MLPs. Makes their health check, so under MPI call it within `agree`.
  ReplacementModel load(const Device& device) const;

 private:
  TranscoderWeights read(Index layer) const;
  void require_every_layer() const;

  ChosenDictionaries chosen_;
  std::vector<CrossLayerDecoder> decoders_;
};

}  // namespace mechgraph
