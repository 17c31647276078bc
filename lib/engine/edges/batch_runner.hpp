#pragma once

#include "engine/edges/engine.hpp"
#include "engine/edges/full_passes.hpp"
#include "engine/edges/masked_model.hpp"
#include "engine/edges/readout.hpp"
#include "engine/layers/embedding.hpp"

namespace mechgraph {

/// Embedding, engine and readout together, for one batch at a time. MaskedModel describes the calls.
class BatchRunner {
 public:
  /// Attention over a tree of prompts takes memory by the square of this.
  static constexpr Index max_rows = 2048;

  BatchRunner(const Checkpoint& checkpoint, const Device& device);

  const EdgeGraph& graph() const { return graph_; }
  /// The first dimension of a tensor of sources.
  Index source_entries() const { return graph_.sources() + extra_input_entries(architecture_); }
  Ablation ablation() const { return ablation_; }
  void set_ablation(Ablation ablation, const std::vector<float>& means);
  /// Cuts the prompts into batches of bounded memory. With more `parts`, a batch takes only one of them.
  std::vector<Range> cut(Prompts prompts, Index parts = 1) const;
  Tensor sum_outputs(Prompts prompts);
  void remember(Prompts prompts, bool with_kl);

  /// The calls below work on these prompts. `with_kl` also finds the full model's distribution for them.
  void load(Prompts prompts, bool with_kl);
  std::vector<Outcome> outcomes(const Gates& gates);
  const Device& device() const { return device_; }
  /// One number, still on the device.
  Tensor summed_loss(const Gates& gates, Loss loss);
  void add_gradient(const Gates& gates, const Circuit& wanted, Loss loss, Gradient& sum) {
    add_gradient(gates, wanted, loss, {}, 1, sum);
  }
  void add_integrated_gradient(const Gates& gates, const Circuit& wanted, Loss loss, Index steps, Gradient& sum,
                               const std::function<void(const Engine&)>& after_step = {});

  const Batch& batch() const { return *batch_; }
  /// The input's output less its replacement, as wide as `input_in` says.
  Tensor input_difference() const;
  /// The values of every node on every row, whether it reaches the logits or not.
  NodeValues look_inside(const Gates& gates) { return look_inside(gates, embedded_, replacement_); }
  /// The nodes' values in the full model on the corrupt prompts. It needs interchange.
  NodeValues look_inside_corrupt() { return look_inside(Gates(graph_.edges(), 1), embed(batch_->corrupt), {}); }
  /// What mean ablation puts in place of a source's output, [d_model].
  Tensor mean_output(Index source) const { return replacement_[source][0]; }

 private:
  Budget batch_budget() const { return {device_.budget.bytes - remembered_.bytes, device_.budget.origin}; }
  /// Refuses one that cannot fit, such as a single long prompt.
  void start_batch(Prompts prompts, bool with_corrupt);
  Tensor embed(const std::vector<TokenId>& tokens) const;
  /// The engine's record of the full model on the corrupt prompts.
  Tensor corrupt_record() { return engine_->run_whole(*batch_, embed(batch_->corrupt), true).record; }
  NodeValues look_inside(const Gates& gates, const Tensor& embedding, const Tensor& replacement);
  /// The normalised final state of each prompt, [prompts, d_model].
  Tensor states(const Gates& gates, const Circuit* wanted);
  /// The same in the full model. Afterwards the engine must be loaded.
  Tensor whole_states() { return engine_->run_whole(*batch_, embedded_, false).states.index_select(0, ends_); }
  void add_gradient(const Gates& gates, const Circuit& wanted, Loss loss, const Tensor& differences, float weight,
                    Gradient& sum);

  EdgeGraph graph_;
  Architecture architecture_;
  MaskedModel::Footprint footprint_;
  /// With the budget that the weights leave.
  Device device_;
  Embedding embedding_;
  Readout readout_;
  std::unique_ptr<Engine> engine_;
  Ablation ablation_ = Ablation::zero;
  FullPasses remembered_;

  std::vector<Prompt> prompts_;
  std::unique_ptr<Batch> batch_;
  Tensor ends_, embedded_, replacement_;
  /// The full model's log-probabilities, [prompts, vocabulary], or undefined.
  Tensor target_;
  /// Its final states, once they have been computed for this batch.
  Tensor full_states_;
};

}  // namespace mechgraph
