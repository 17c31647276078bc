#pragma once

#include "engine/compute/tensors.hpp"
#include "features/results/logit_file.hpp"
#include "features/results/run_reader.hpp"
#include "load/dictionaries/locate.hpp"

// A decoder row is centred if the model's final norm centres. A row of `hook_z` first goes through attention's output
// projection. A dictionary that rebuilds an MLP's input has no logits.

namespace mechgraph {

/// A hook's matrix [d_model, its width], on the host. Undefined without a lens, or if that lacks the hook.
Tensor jacobian_in(const std::optional<LensFile>& lens, Hook hook, const Architecture& model);

/// A dictionary's decoder, as the model's logits see it.
class DecoderLogits {
 public:
  /// Reads no weights yet. Refuses a hook that has no logits, and on a CPU an unembedding that does not fit.
  /// With a `lens`, the decoder is read through its Jacobian.
  DecoderLogits(const PretrainedDictionary& dictionary, const std::optional<LensFile>& lens, const HubSettings& hub,
                const Device& device);

  /// Features are computed together in runs of this many, which decides their rounding.
  Index batch() const { return batch_; }

  /// Among the first `tokens` of the model's, since some pad their vocabulary.
  ExtremeLogits extremes(const Decoder& decoder, std::span<const FeatureId> features, Index tokens) const;

 private:
  PretrainedModel model_;
  Hook hook_;
  /// Undefined for the logit lens.
  Tensor jacobian_;
  Device device_;
  Index batch_;
  /// The most tokens whose directions are on the device together.
  Index slice_;
};

/// By feature id, what each of a run's features adds to that token's logit. It reads the weights. Needs no MPI.
std::vector<float> effects_on_token(const RunReader& run, const MovedWeights& moved, TokenId token);

}  // namespace mechgraph
