#include "engine/edge_search/edge_pruning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/random.hpp"
#include "engine/edge_search/adam.hpp"

namespace mechgraph {
namespace {

/// The concrete distribution is stretched to this interval, and then clipped to [0, 1].
constexpr double low = -0.1;
constexpr double high = 1.1;

class EdgePruning : public Method {
 public:
  EdgePruning(Problem problem, const EdgePruningSettings& settings)
      : problem_(std::move(problem)), settings_(settings), log_alphas_(problem_.graph().edges()) {
    Random random(problem_.seed, "log-alpha");
    for (float& value : log_alphas_.values)
      value = static_cast<float>(settings.initial_log_alpha + 0.01 * random.normal());
    if (settings.edges) settings_.sparsity = 1 - static_cast<double>(*settings.edges) / problem_.graph().edges();
    if (settings.steps * settings.batch > 2 * std::ssize(problem_.training)) problem_.remember_prompts(settings.loss);
  }

  Index steps() const override { return settings_.steps; }
  std::optional<Standing> step(Index number) override;
  Discovery result() const override;
  std::vector<std::span<float>> state() override {
    std::vector<std::span<float>> arrays = log_alphas_.state();
    std::ranges::copy(multipliers_.state(), std::back_inserter(arrays));
    return arrays;
  }

 private:
  Problem problem_;
  EdgePruningSettings settings_;
  Adam log_alphas_;
  Adam multipliers_{2};
};

std::optional<Standing> EdgePruning::step(Index number) {
  const Index edges = problem_.graph().edges();
  Random random(problem_.seed, "gates", number);
  Gates gates(edges);
  std::vector<double> slopes(edges);
  // A gate that is clipped has no gradient, and needs none computed.
  Circuit wanted(problem_.graph(), false);
  double sparsity = 1;
  for (Index edge = 0; edge < edges; ++edge) {
    const double uniform = std::clamp(random.uniform(), 1e-6, 1 - 1e-6);
    if (!problem_.allowed.has(edge)) continue;
    const double soft = sigmoid((log_alphas_.values[edge] + std::log(uniform / (1 - uniform))) / settings_.temperature);
    const double stretched = std::lerp(low, high, soft);
    gates[edge] = static_cast<float>(std::clamp(stretched, 0.0, 1.0));
    wanted.set(edge, stretched > 0 && stretched < 1);
    if (wanted.has(edge)) slopes[edge] = (high - low) * soft * (1 - soft) / settings_.temperature;
    sparsity -= gates[edge] / static_cast<double>(edges);
  }
  Gradient gradient = problem_.mean_gradient(problem_.draw({number * settings_.batch, (number + 1) * settings_.batch}),
                                             gates, wanted, settings_.loss);

  // The penalty is l1 x gap + l2 x gap^2. The gates descend it, and the multipliers ascend.
  const double done = (number + 0.5) / settings_.steps;
  const double gap = sparsity - settings_.sparsity * std::min(done / settings_.ramp, 1.0);
  const double pull = -(multipliers_.values[0] + 2 * multipliers_.values[1] * gap) / edges;
  for (Index edge = 0; edge < edges; ++edge) {
    gradient.gates[edge] = static_cast<float>((gradient.gates[edge] + pull) * slopes[edge]);
  }
  const double schedule = std::min(done / settings_.warm_up, (1 - done) / (1 - settings_.warm_up));
  log_alphas_.step(gradient.gates, schedule * settings_.learning_rate, settings_.weight_decay);
  multipliers_.step(std::array{static_cast<float>(-gap), static_cast<float>(-gap * gap)},
                    schedule * settings_.multiplier_rate, settings_.weight_decay);
  return Standing{gradient.loss, std::llround((1 - sparsity) * edges)};
}

Discovery EdgePruning::result() const {
  // A gate exceeds a half with the probability sigmoid(log-alpha).
  double expected = 0;
  for (const Index edge : problem_.allowed.edges()) expected += sigmoid(log_alphas_.values[edge]);
  const auto highest = [&](double count) {
    return Circuit::highest(log_alphas_.values, std::llround(count), problem_.allowed);
  };
  // A target of 1 or more only says to push as hard as can be.
  const double target = settings_.sparsity < 1 ? (1 - settings_.sparsity) * problem_.graph().edges() : expected;
  Discovery found{.circuit = highest(std::min(expected, target)), .scores = log_alphas_.values};
  if (expected > target) found.uncut = highest(expected);
  const double reached = 1 - expected / problem_.graph().edges();
  if (reached < std::min(settings_.sparsity, 1.0) - 0.01) {
    found.warning = fmt::format("its gates reached a sparsity of {:.3f}, short of {:.3f}", reached, settings_.sparsity);
  }
  return found;
}

}  // namespace

Options EdgePruningSettings::options() {
  return {
      integer_option("edge-pruning.steps", steps, 1, 5'000'000, "batches to train on"),
      integer_option("edge-pruning.batch", batch, 1, 1 << 16, "prompts per step, over all ranks"),
      loss_option("edge-pruning.loss", loss, {Loss::kl, Loss::task}),
      number_option("edge-pruning.sparsity", sparsity, 0, 1.5, "the share of edges to remove; above 1 pushes harder"),
      integer_option("edge-pruning.edges", edges, 1, EdgeGraph::max_edges, "auto",
                     "edges to keep, in place of the sparsity"),
      number_option("edge-pruning.learning-rate", learning_rate, 0, 100, "AdamW's peak rate for the gates"),
      number_option("edge-pruning.multiplier-rate", multiplier_rate, 0, 100, "and for the multipliers"),
      number_option("edge-pruning.weight-decay", weight_decay, 0, 1, "AdamW's, for both"),
      number_option("edge-pruning.warm-up", warm_up, 0, 0.99, "the share of the steps over which the rates rise"),
      number_option("edge-pruning.ramp", ramp, 0, 1, "the share over which the target of sparsity rises"),
      number_option("edge-pruning.initial-log-alpha", initial_log_alpha, -100, 100, "the mean at the start"),
      number_option("edge-pruning.temperature", temperature, 1e-3, 100, "of the hard-concrete gates")};
}

std::unique_ptr<Method> make_edge_pruning(const Problem& problem, const EdgePruningSettings& settings) {
  return std::make_unique<EdgePruning>(problem, settings);
}

}  // namespace mechgraph
