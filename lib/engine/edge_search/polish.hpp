#pragma once

#include "engine/edge_search/adam.hpp"
#include "engine/edge_search/gumbel.hpp"
#include "engine/edge_search/method.hpp"

namespace mechgraph {

struct PolishSettings {
  Index rounds = 30;
  Index steps = 40;
  Index batch = 8;
  Index prompts = 256;
  /// "task", "kl", or "auto" until MethodSettings resolves it.
  std::string loss = "auto";
  double slack = 0.0005;
  std::optional<Index> edges;

  Options options();
};

/// A cut that a polish tried. The first is the circuit that it started from.
struct PolishRound {
  Index edges;
  /// The loss on the training prompts that check each cut.
  double loss;
  /// Only a cut that was kept is validated.
  std::optional<Fit> validation;
};

/// Cuts a circuit down in rounds. Each trains gates on the remaining edges, which ranks them, proposes the circuit
/// without the lowest, and keeps that if a true forward pass shows that the loss holds. The result is the smallest kept
/// circuit whose loss on validation is near the lowest. A step is one step of the gates.
///
/// The first proposal lacks the quarter of the edges with the lowest logits. After a failure the next cut is half as
/// large, and after a success 1.4 times as large. The polish ends when the cut falls below 4%. It ranks by trained
/// gates and not by one gradient, because under zero ablation the only input of a layer norm has a gradient of 0,
/// however much it is needed. With `polish.edges`, every cut is kept until the circuit has that size, and later rounds
/// exchange edges as long as the loss falls. After Edge Pruning it starts from all the edges that the gates expect. If
/// no cut to the budget on shared edges keeps the loss, the run keeps those edges and has not converged.
class Polish : public Method {
 public:
  /// `scores` rank the edges at first, and may be empty.
  Polish(Problem problem, const PolishSettings& settings, const Circuit& start, std::span<const float> scores);

  Index steps() const override { return settings_.rounds * settings_.steps; }
  bool is_finished() const override;
  std::optional<Standing> step(Index number) override;
  /// Its scores are the gates' logits.
  Discovery result() const override;
  std::vector<std::span<float>> state() override;

  std::vector<PolishRound> rounds() const;

 private:
  /// The part of the state that is no array. All are floats, as a checkpoint holds them.
  struct Numbers {
    /// The share of the edges that the next proposal lacks.
    float cut;
    /// The price of an edge, in units of the loss.
    float price;
    /// The lowest losses among the kept circuits that are within the limits.
    float lowest_loss;
    float lowest_validation_loss;
  };

  /// The highest loss that counts as near the lowest.
  double bound(double lowest) const;
  /// Whether the circuit keeps to the limits on size and on overlap.
  bool is_within_limits(const Circuit& circuit) const;
  Index proposed_size() const;
  double train(Index number);
  /// Scores the circuit, and returns whether it is kept.
  bool check(const Circuit& circuit, Index round);
  void end_round(Index round);

  Problem problem_;
  PolishSettings settings_;
  Loss loss_;
  OverlapBudget budget_;
  OverlapPrices overlap_;
  std::vector<Prompt> check_prompts_;
  Adam logits_;
  /// The edges that are still trained, those of the last cut that was kept, and those that validation chose.
  Gates open_, kept_, chosen_;
  Numbers numbers_;
  /// For each round: edges, loss, and the loss and the accuracy on validation. -1 where there is none.
  std::vector<float> history_;
};

}  // namespace mechgraph
