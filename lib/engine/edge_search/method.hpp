#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.hpp"
#include "base/team.hpp"
#include "engine/edge_search/overlap_budget.hpp"
#include "engine/edges/masked_model.hpp"

namespace mechgraph {

/// How a circuit does on some prompts.
struct Fit {
  double loss = 0;
  double accuracy = 0;
};

/// What a method searches. All ranks of the team have the same, and take the same steps.
struct Problem {
  MaskedModel* model;
  Prompts training;
  /// The edges that the search may use. All others stay off throughout.
  Circuit allowed;
  Index seed = 0;
  Team team;
  /// Only annealing and the polish read these prompts. There may be none.
  Prompts validation;
  /// The circuits to keep away from. Only annealing, DiscoGP and the polish read them.
  std::vector<Circuit> avoided;
  /// The largest IoU that a circuit should have with each of `avoided`.
  std::optional<double> max_overlap;
  /// The training prompts come in groups of this size, which `draw` keeps together.
  Index group = 1;
  /// With a `max_overlap`, this replaces it: see `OverlapBudget`.
  std::optional<double> max_share;

  const EdgeGraph& graph() const { return model->graph(); }
  /// The limit on shared edges. It lists no circuits unless there is a `max_overlap`.
  OverlapBudget budget() const {
    return max_overlap ? OverlapBudget{avoided, *max_overlap, max_share} : OverlapBudget();
  }
  /// Without the edges that change no output.
  Circuit cleaned(const Circuit& circuit) const;
  /// The first `count` of the ranked edges that the budget allows, cleaned.
  Circuit first_within_budget(std::span<const Index> ranked, Index count) const;
  /// For a search that goes through its prompts several times: see MaskedModel::remember.
  void remember_prompts(Loss loss) const;
  /// The prompts at `places` in an endless sequence that goes through the training prompts in ever new orders.
  std::vector<Prompt> draw(Range places) const;
  /// This rank's part of the prompts.
  Prompts share(Prompts prompts) const;
  /// Collective. From this rank's sum to the mean over `count` prompts. Throws if that is not finite.
  Gradient team_mean(Gradient sum, Index count) const;
  /// Collective.
  Gradient mean_gradient(Prompts prompts, const Gates& gates, const Circuit& wanted, Loss loss) const {
    return team_mean(model->gradient(share(prompts), gates, wanted, loss), std::ssize(prompts));
  }
  /// Collective. `loss` is the KL or the task's.
  Fit fit(Prompts prompts, const Circuit& circuit, Loss loss) const;
};

/// Where a search stands after a step.
struct Standing {
  double loss;
  Index edges;
};

struct CurvePoint {
  Index step;
  /// The mean since the point before.
  float loss;
  Index edges;

  bool operator==(const CurvePoint&) const = default;
};

struct Discovery {
  Circuit circuit;
  /// A score for each edge; higher means more wanted.
  std::vector<float> scores;
  /// Empty unless the method knows that it did not converge.
  std::string warning;
  std::vector<CurvePoint> curve;
  /// The circuit before the method cut it to a size, if it did. A polish starts from this one.
  std::optional<Circuit> uncut;
};

/// A search in numbered steps. Its random numbers are keyed by the step, so `state` is all that a checkpoint needs.
class Method {
 public:
  virtual ~Method() = default;

  virtual Index steps() const = 0;
  /// Whether the remaining steps are not needed.
  virtual bool is_finished() const { return false; }
  /// Collective. Returns nothing for a step that has no loss.
  virtual std::optional<Standing> step(Index number) = 0;
  virtual Discovery result() const = 0;
  /// The arrays that a checkpoint saves and restores. Their sizes never change.
  virtual std::vector<std::span<float>> state() = 0;
};

/// The option for a method's loss, among `choices`.
Option loss_option(std::string name, Loss& target, const std::vector<Loss>& choices);

}  // namespace mechgraph
