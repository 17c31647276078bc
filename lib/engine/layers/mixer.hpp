#pragma once

#include "engine/compute/linear.hpp"
#include "engine/layers/checkpoint.hpp"
#include "engine/layers/pass_state.hpp"

namespace mechgraph {

/// What a mixer keeps of a pass for a backward pass. Each kind has its own.
struct MixerRecord {
  virtual ~MixerRecord() = default;

  /// Frees all that a later pass does not need for the tokens that it skips.
  virtual void keep_for_skipped_tokens() {}
};

/// The layer through which tokens see each other: from its input to the outputs of its heads.
class Mixer {
 public:
  virtual ~Mixer() = default;

  /// From [rows, d_model] in the operand type to [rows, width] in that type or in fp32. Makes a record unless `record`
  /// is null. `earlier` is this mixer's record of the pass that has the skipped tokens and the frozen values, or null.
  virtual Tensor forward(const Tensor& input, ForwardState& pass, std::shared_ptr<MixerRecord>* record,
                         const MixerRecord* earlier) const = 0;
  /// From the gradient of that result to that of the input. Both have a first dimension for the targets.
  virtual Tensor backward(const MixerRecord& record, const Tensor& gradient, BackwardState& pass) const = 0;
};

/// Where a mixer is, and what it runs on.
struct MixerPlace {
  const Architecture* model;
  Index layer;
  Device device;
  Passes passes;
};

// An overload for each kind of `MixerSpec`, each in a file of its own.
std::unique_ptr<const Mixer> make_mixer(const AttentionSpec& spec, const BlockWeights& weights,
                                        const MixerPlace& place);
std::unique_ptr<const Mixer> make_mixer(const DeltaNetSpec& spec, const BlockWeights& weights, const MixerPlace& place);

}  // namespace mechgraph
