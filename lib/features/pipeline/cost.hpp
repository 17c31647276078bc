#pragma once

#include "features/inputs/pass_cost.hpp"
#include "features/pipeline/located_inputs.hpp"

namespace mechgraph {

/// What decides the cost of a run's stages.
struct ActivationSize {
  /// The sizes that a collection is expected to have. It also finds what the logits need of the model, since the job
  /// may have no network.
  static ActivationSize of(const LocatedInputs& inputs);
  static ActivationSize of(const Manifest& manifest);
  /// Replaces the expected counts with those of finished activations.
  void take_counts_from(const Manifest& manifest);

  double nonzeros() const { return l0 * static_cast<double>(tokens); }

  Index d_sae = 0;
  Index tokens = 0;
  double l0 = 0;
  /// False where neither the dictionary nor finished activations tell it.
  bool is_l0_known = true;
  Index vocabulary = 0;
  /// The width of what the dictionary predicts. 0 for given activations, whose logits are then left out of the cost.
  Index width = 0;
};

/// Plans the pass that these runs share. Refuses what does not fit.
PlannedPass planned_pass(const std::vector<const LocatedInputs*>& all_inputs, const Device& device, PassKind kind);

/// The passes of the model for these runs. Those without a size in `collected` only have their health checked.
/// Refuses what does not fit the machine.
void add_collection_cost(const std::vector<const LocatedInputs*>& all_inputs,
                         const std::vector<std::optional<ActivationSize>>& collected, const Machine& machine,
                         JobCost& cost);

/// The stages of a run that follow its collection. The figures for each feature are fitted to `./dev bench scale`.
class AnalysisCost {
 public:
  /// The settings must outlive it. Without the number of `features` that have graphs, it guesses that.
  AnalysisCost(const ActivationSize& size, const RunSettings& settings, const Machine& machine,
               std::optional<Index> features = {});

  /// The checks that the stage of the graphs makes. Where their inputs are guesses, it only warns.
  void check_memory(const Budget& budget, JobCost& cost) const;

  Work profiles() const;
  Work motifs() const;
  Work map(const std::string& kernel) const;
  /// The report's work, with the tables and the likeness of neighbours.
  Work report() const;
  /// The work of every stage, in their order.
  std::vector<Work> all() const;

 private:
  Work graphs() const;
  Work logits() const;

  ActivationSize size_;
  const RunSettings* settings_;
  int ranks_;
  bool has_gpu_;
  Index device_budget_;
  Index features_;
  /// The activations that a feature with a graph keeps, on average.
  double events_;
};

}  // namespace mechgraph
