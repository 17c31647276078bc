#include "circuits/methods/discogp.hpp"

#include <cmath>

#include "base/random.hpp"
#include "circuits/methods/adam.hpp"

namespace mechgraph {
namespace {

class DiscoGp : public Method {
 public:
  DiscoGp(Problem problem, const DiscoGpSettings& settings)
      : problem_(std::move(problem)), settings_(settings), logits_(problem_.graph().edges()) {
    Random random(problem_.seed, "logits");
    for (float& logit : logits_.values) {
      logit = static_cast<float>(settings.initial_logit + settings.initial_deviation * random.normal());
    }
  }

  Index steps() const override { return settings_.steps; }
  std::optional<Standing> step(Index number) override;
  Discovery result() const override {
    return {Circuit::where_positive(logits_.values) & problem_.allowed, logits_.values};
  }
  std::vector<std::span<float>> state() override { return logits_.state(); }

 private:
  /// The gradient of the logits for one draw of the gates, or of their complement.
  Gradient sampled_gradient(Prompts batch, Random random, bool complement) const;
  double sparsity_weight(double done) const;

  Problem problem_;
  DiscoGpSettings settings_;
  Adam logits_;
};

Gradient DiscoGp::sampled_gradient(Prompts batch, Random random, bool complement) const {
  const Index edges = problem_.graph().edges();
  Gates gates(edges);
  std::vector<float> slopes(edges);
  for (Index edge = 0; edge < edges; ++edge) {
    const double uniform = random.uniform();
    if (!problem_.allowed.has(edge)) continue;
    const double soft = sigmoid((logits_.values[edge] + std::log(uniform / (1 - uniform))) / settings_.temperature);
    gates[edge] = (soft > 0.5) != complement ? 1 : 0;
    slopes[edge] = static_cast<float>((complement ? -1 : 1) * soft * (1 - soft) / settings_.temperature);
  }
  Gradient gradient = problem_.mean_gradient(batch, gates, complement ? Loss::indifference : Loss::task);
  for (Index edge = 0; edge < edges; ++edge) gradient.gates[edge] *= slopes[edge];
  return gradient;
}

double DiscoGp::sparsity_weight(double done) const {
  if (done < settings_.ramp) return std::lerp(settings_.sparsity_start, settings_.sparsity_peak, done / settings_.ramp);
  return std::lerp(settings_.sparsity_peak, settings_.sparsity_end, (done - settings_.ramp) / (1 - settings_.ramp));
}

std::optional<Standing> DiscoGp::step(Index number) {
  const Index edges = problem_.graph().edges();
  const double done = static_cast<double>(number) / settings_.steps;
  const std::vector<Prompt> batch = problem_.draw({number * settings_.batch, (number + 1) * settings_.batch});
  Gradient fidelity = sampled_gradient(batch, Random(problem_.seed, "gates", number), false);

  // Both penalties are a mean gate probability: over all edges, and over those to avoid.
  const double sparsity = sparsity_weight(done) / edges;
  const double overlap =
      settings_.overlap / settings_.overlap_edges.value_or(std::max<Index>(problem_.avoided.size(), 1));
  for (Index edge = 0; edge < edges; ++edge) {
    const double probability = sigmoid(logits_.values[edge]);
    const double weight = sparsity + (problem_.avoided.has(edge) ? overlap : 0);
    fidelity.gates[edge] += static_cast<float>(weight * probability * (1 - probability));
  }
  logits_.step(fidelity.gates, settings_.learning_rate, settings_.weight_decay);

  // As in OASR, completeness is a second step of the same optimiser, with fresh noise.
  if (done >= settings_.ramp && settings_.completeness > 0) {
    Gradient completeness = sampled_gradient(batch, Random(problem_.seed, "complement", number), true);
    for (float& value : completeness.gates) value *= static_cast<float>(settings_.completeness);
    logits_.step(completeness.gates, settings_.learning_rate, settings_.weight_decay);
  }
  return Standing{fidelity.loss, result().circuit.size()};
}

}  // namespace

Options DiscoGpSettings::options() {
  return {integer_option("discogp.steps", steps, 1, 5'000'000, "batches to train on"),
          integer_option("discogp.batch", batch, 1, 1 << 16, "prompts per step, over all ranks"),
          number_option("discogp.learning-rate", learning_rate, 0, 100, "AdamW's, constant"),
          number_option("discogp.weight-decay", weight_decay, 0, 1, "AdamW's"),
          number_option("discogp.initial-logit", initial_logit, -100, 100, "the mean of the first logits"),
          number_option("discogp.initial-deviation", initial_deviation, 0, 100, "their standard deviation"),
          number_option("discogp.temperature", temperature, 1e-3, 100, "of the Gumbel-sigmoid"),
          number_option("discogp.sparsity-start", sparsity_start, 0, 1e6, "the weight of sparsity at the first step"),
          number_option("discogp.sparsity-peak", sparsity_peak, 0, 1e6, "at the end of the ramp"),
          number_option("discogp.sparsity-end", sparsity_end, 0, 1e6, "at the last step"),
          number_option("discogp.ramp", ramp, 0, 1, "the share of the steps before the peak"),
          number_option("discogp.completeness", completeness, 0, 1e6,
                        "the weight of the complement's loss, after the ramp"),
          number_option("discogp.overlap", overlap, 0, 1e6, "the weight of the penalty on avoided edges"),
          integer_option("discogp.overlap-edges", overlap_edges, 1, EdgeGraph::max_edges, "auto",
                         "that weight is shared among so many edges; auto is the avoided ones")};
}

std::unique_ptr<Method> make_discogp(const Problem& problem, const DiscoGpSettings& settings) {
  return std::make_unique<DiscoGp>(problem, settings);
}

}  // namespace mechgraph
