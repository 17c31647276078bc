#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/options.hpp"
#include "base/team.hpp"
#include "circuits/masked/masked_model.hpp"

namespace mechgraph {

/// What a method searches. All ranks of the team have the same, and take the same steps.
struct Problem {
  MaskedModel* model;
  Prompts training;
  /// The other edges stay off throughout.
  Circuit allowed;
  /// The union of the circuits to keep away from. Only DiscoGP reads it.
  Circuit avoided;
  Index seed = 0;
  Team team;

  const EdgeGraph& graph() const { return model->graph(); }
  /// Those places of an endless sequence that goes through the training prompts in ever new orders.
  std::vector<Prompt> draw(Range places) const;
  /// This rank's part.
  Prompts share(Prompts prompts) const;
  /// Collective. From this rank's sum to the mean over `count` prompts. Throws if that is not finite.
  Gradient team_mean(Gradient sum, Index count) const;
  /// Collective.
  Gradient mean_gradient(Prompts prompts, const Gates& gates, Loss loss) const {
    return team_mean(model->gradient(share(prompts), gates, loss), std::ssize(prompts));
  }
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
  /// For each edge; higher means more wanted.
  std::vector<float> scores;
  /// Empty unless the method knows that it did not converge.
  std::string warning;
  std::vector<CurvePoint> curve;
};

/// A search in numbered steps. Its random numbers are keyed by the step, so `state` is all that a checkpoint needs.
class Method {
 public:
  virtual ~Method() = default;

  virtual Index steps() const = 0;
  /// Collective. Returns nothing for a step that has no loss.
  virtual std::optional<Standing> step(Index number) = 0;
  virtual Discovery result() const = 0;
  /// Arrays of fixed size.
  virtual std::vector<std::span<float>> state() = 0;
};

/// The option for a method's loss, among `choices`.
Option loss_option(std::string name, Loss& target, const std::vector<Loss>& choices);

}  // namespace mechgraph
