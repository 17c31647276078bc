#pragma once

#include "engine/edges/loss.hpp"
#include "engine/edges/readout.hpp"
#include "engine/effects/placed_dictionary.hpp"

namespace mechgraph {

/// The plain model with its dictionaries, on a task's prompts.
class PromptModel {
 public:
  struct Metric {
    /// The logit differences, [prompts].
    Tensor values;
    /// The gradient of their sum after the last block, [tokens, d_model].
    Tensor gradient;
  };
  /// The intact model on a batch.
  struct Pass {
    Prompts prompts;
    Ragged<TokenId> sequences;
    /// The residual stream before each block, and after the last.
    std::vector<Tensor> streams;
    /// What each dictionary makes of the batch.
    std::vector<EncodedBatch> readings;
    Metric metric;
  };

  /// Only `gradients` needs both passes.
  PromptModel(const Checkpoint& checkpoint, std::vector<PlacedDictionary> dictionaries, const Device& device,
              Passes passes = Passes::both);

  /// The memory that the model holds beside the dictionaries, and the memory that a batch needs for each token.
  static Index weight_bytes(const Architecture& model, const Device& device, Passes passes = Passes::both);
  static Index bytes_per_token(const Architecture& model, Index dictionaries, Index longest, const Device& device);

  const std::vector<PlacedDictionary>& dictionaries() const { return dictionaries_; }
  const Architecture& architecture() const { return transformer_.architecture(); }
  const Device& device() const { return device_; }

  std::vector<float> logit_differences(Prompts prompts);
  /// The prompts must outlive the result.
  Pass read(Prompts prompts, Tape* tape = nullptr) { return read(prompts, &Prompt::tokens, tape); }
  Pass read(Prompts prompts, std::vector<TokenId> Prompt::* side, Tape* tape);
  /// By dictionary, the values and codes that an ablation puts in place of those of a pass:
  /// - under interchange, those of the corrupt prompts;
  /// - under mean ablation, their means as `mean_slots` says, or without corrupt prompts those of the prompts;
  /// - under zero ablation, no feature and no error, which leaves the bias. A token that is not read stays as it is.
  std::vector<EncodedBatch> replacements(const Pass& pass, Ablation ablation);

  /// The metric of a pass that is repeated from `start` on, with taps that change it.
  Metric repeat(const Pass& pass, const PassStart& start, std::vector<Tap> taps, Tape* tape = nullptr);
  /// The gradients [tokens, width] of the summed metric at these hooks of a taped pass.
  std::vector<Tensor> gradients(const Metric& metric, const Tape& tape, const std::vector<Hook>& hooks) const;

  /// Adds taps that see all of a pass's tokens at a dictionary.
  void add_taps(std::vector<Tap>& taps, Index dictionary, const Pass& pass, const Sites::Visit& visit) const;

 private:
  Index layers_;
  Device device_;
  Transformer transformer_;
  Readout readout_;
  std::vector<PlacedDictionary> dictionaries_;
};

}  // namespace mechgraph
