#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/compute/device.hpp"
#include "engine/edge_graph/circuit.hpp"
#include "engine/edges/loss.hpp"
#include "engine/prompts/prompt.hpp"
#include "engine/spec/architecture.hpp"

namespace mechgraph {

class BatchRunner;
struct Checkpoint;

/// Refuses by name a model that has more than heads and MLPs.
GraphShape shape_of(const Architecture& architecture);

/// The gradient of the loss summed over some prompts.
struct Gradient {
  double loss = 0;
  std::vector<float> gates;
};

/// How one setting of the gates does on one prompt.
struct Outcome {
  float logit_diff = 0;
  float kl = 0;

  /// The two-way cross-entropy.
  double task_loss() const;
};

/// A transformer with a gate on every edge. With all of them on, it equals the plain model. Prompts are cut into
/// batches of bounded memory, which changes results only by rounding.
class MaskedModel {
 public:
  MaskedModel(const Checkpoint& checkpoint, const Device& device);
  ~MaskedModel();
  MaskedModel(const MaskedModel&) = delete;
  MaskedModel& operator=(const MaskedModel&) = delete;

  /// What one holds on the device, and what each token of a batch adds.
  struct Footprint {
    Index weight_bytes, bytes_per_row;
    /// What `remember` keeps of each token under interchange.
    Index remembered_per_token;
  };
  static Footprint footprint(const Architecture& model, const Device& device);

  const EdgeGraph& graph() const;

  Ablation ablation() const;
  /// It starts as zero. Only `mean` reads `means`, which lie as those of `sum_outputs`.
  void set_ablation(Ablation ablation, const std::vector<float>& means = {});
  /// The sum of each source's output in the full model over all positions of the prompts, [sources, d_model].
  std::vector<float> sum_outputs(Prompts prompts);

  /// [gates][prompts]. `on_progress` gets the number of prompts in each batch.
  std::vector<std::vector<Outcome>> evaluate(Prompts prompts, const std::vector<Gates>& gates, bool with_kl,
                                             const std::function<void(Index)>& on_progress = {});

  /// Keeps the full model's results on these prompts, so that later calls on them need not run it: its outputs on the
  /// corrupt prompts under interchange, and with `with_kl` its distribution. It keeps none if they would take more than
  /// 4 GiB or half of the budget. Results change only by rounding.
  void remember(Prompts prompts, bool with_kl);

  /// For the `wanted` edges, and 0 for the others. Nodes that only other edges need are not computed.
  Gradient gradient(Prompts prompts, const Gates& gates, const Circuit& wanted, Loss loss);
  /// As EAP-IG's: the destinations' gradients are averaged over `steps` embeddings on the line from the replacement to
  /// the prompt's own, and multiplied with the sources' differences on the prompt itself.
  Gradient integrated_gradient(Prompts prompts, const Gates& gates, const Circuit& wanted, Loss loss, Index steps);

  /// The summed loss under each of some settings of the gates. It recomputes only what a change reaches, and waits once
  /// for a GPU.
  using Held = std::function<std::vector<float>(std::span<const Gates> trials)>;
  /// The prompts make one batch whatever their size. Any other call ends the function's validity.
  Held hold(Prompts prompts, Loss loss);
  bool is_on_accelerator() const;

  /// For work on tensors, a batch at a time.
  BatchRunner& runner() { return *runner_; }

 private:
  std::unique_ptr<BatchRunner> runner_;
};

}  // namespace mechgraph
