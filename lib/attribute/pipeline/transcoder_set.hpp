#pragma once

#include "dictionary_set/choice/chosen_dictionaries.hpp"
#include "engine/tracing/replacement_model.hpp"
#include "load/dictionaries/decoder.hpp"

namespace mechgraph {

/// Where a set's matrices are while graphs are made, and the memory that this leaves.
struct TranscoderPlan {
  /// Held encoders are on the device, and held decoders on the host. The others stay in their files: an encoder is read
  /// for each prompt, and of a decoder only the rows in use, where its format allows that.
  bool holds_encoders = true, holds_decoders = true;
  Device device;
  /// Only where the device has memory of its own.
  Budget host;
};

/// A transcoder for each MLP of a model, found and checked but not loaded.
class TranscoderSet {
 public:
  /// Collective. Refuses any other dictionary, a layer without one, and a mix of per-layer and cross-layer ones.
  TranscoderSet(const Communicator& comm, const DictionaryChoice& choice, const ModelSettings& model, bool any_model);

  /// By layer.
  const ChosenDictionaries& chosen() const { return chosen_; }
  bool is_cross_layer() const { return !decoders_.empty(); }
  /// A hash of the model and of all transcoders' weights.
  std::string fingerprint() const;

  /// Holds what fits beside a prompt's `prompt_bytes`, and refuses what does not fit even in turn. The device's budget
  /// is what the model leaves. It reads no weights.
  TranscoderPlan plan(const Device& device, const Budget& host, Index prompt_bytes) const;
  /// The model with them in place of its MLPs. Makes their health check, so under MPI call it within `agree`. This set
  /// must outlive the model.
  ReplacementModel load(const TranscoderPlan& plan) const;

 private:
  TranscoderWeights read(Index layer) const;
  /// Frees the matrices that the plan does not hold, and has them read when they are needed.
  void leave_in_files(Index layer, const TranscoderPlan& plan, TranscoderWeights& weights) const;
  void require_every_layer() const;

  ChosenDictionaries chosen_;
  std::vector<CrossLayerDecoder> decoders_;
};

}  // namespace mechgraph
