#include "engine/edge_search/discogp.hpp"

#include <cmath>

#include "engine/edge_search/node_gates.hpp"

namespace mechgraph {
namespace {

/// The share of the steps after which the nodes are decided.
constexpr double node_phase = 0.25;
/// The schedule waits while the running mean of the loss is above this. Chance is ln 2, or 0.69.
constexpr double learnt_loss = 0.5;
constexpr Index freeze_steps = 25;
/// The complement is scored at these intervals, on this many prompts.
constexpr Index complement_steps = 200;
constexpr Index complement_prompts = 64;
/// A lower threshold has to gain this much loss, on this many prompts.
constexpr double threshold_gain = 0.1;
constexpr Index threshold_prompts = 256;
constexpr Index gpt2_small_edges = 32'491;

Circuit above(double limit, std::span<const float> logits, Circuit open) {
  for (const Index edge : open.edges()) open.set(edge, logits[edge] > limit);
  return open;
}

class DiscoGp : public Method {
 public:
  DiscoGp(Problem problem, const DiscoGpSettings& settings, Loss loss);

  Index steps() const override { return settings_.steps + std::llround(settings_.patience * settings_.steps); }
  bool is_finished() const override { return settings_.patience > 0 && clock_ >= static_cast<float>(settings_.steps); }
  std::optional<Standing> step(Index number) override;
  Discovery result() const override;
  std::vector<std::span<float>> state() override;

 private:
  struct Moment {
    Index number;
    /// `clock` counts only the steps that did not wait, and `done` is its share of the schedule.
    Index clock;
    double done;
    bool waits;
  };

  Circuit open() const { return Circuit::where_positive(open_); }
  Circuit current() const;
  /// For each edge, its price for sparsity plus its price for overlap.
  std::vector<double> prices(double done) const;
  /// Returns the loss.
  double fidelity_step(Prompts batch, const Moment& now);
  /// As in OASR, this is a second step of the same optimiser, with fresh noise.
  void completeness_step(Prompts batch, const Moment& now);
  void freeze(Index clock);

  Problem problem_;
  DiscoGpSettings settings_;
  Loss loss_;
  Index batch_;
  Adam logits_;
  /// 1 for an edge that is allowed and not frozen.
  Gates open_;
  std::optional<NodeGates> nodes_;
  /// The steps before this one draw the nodes' gates.
  Index node_steps_ = 0;
  OverlapPrices overlap_;
  /// 1 while the complement is at chance.
  float is_complete_ = 0;
  /// The steps of the schedule that are done, and a running mean of the loss, which stops it.
  float clock_ = 0;
  float mean_loss_ = 1;
};

DiscoGp::DiscoGp(Problem problem, const DiscoGpSettings& settings, Loss loss)
    : problem_(std::move(problem)),
      settings_(settings),
      loss_(loss),
      batch_(settings.batch.value()),
      logits_(problem_.graph().edges(), settings.beta2),
      open_(problem_.allowed.gates()),
      overlap_(problem_.budget(), [&](Index size) {
        return settings.overlap / settings.overlap_edges.value_or(std::max<Index>(size, 1));
      }) {
  Random random(problem_.seed, "logits");
  for (float& logit : logits_.values) {
    logit = static_cast<float>(settings.initial_logit + settings.initial_deviation * random.normal());
  }
  if (settings.steps * batch_ > 2 * std::ssize(problem_.training)) problem_.remember_prompts(loss);
  if (settings.node_weight == 0) return;
  nodes_.emplace(problem_.graph(), settings.node_weight.value(), settings.beta2);
  node_steps_ = std::llround(node_phase * settings.steps);
}

std::vector<std::span<float>> DiscoGp::state() {
  // With OASR's settings these are the arrays of format version 1.
  std::vector<std::span<float>> arrays = logits_.state();
  if (nodes_) std::ranges::copy(nodes_->state(), std::back_inserter(arrays));
  if (nodes_ || settings_.freeze) arrays.emplace_back(open_);
  if (!overlap_.state().empty()) arrays.push_back(overlap_.state());
  if (settings_.skips_completeness) arrays.emplace_back(&is_complete_, 1);
  if (settings_.patience > 0) arrays.insert(arrays.end(), {{&clock_, 1}, {&mean_loss_, 1}});
  return arrays;
}

Circuit DiscoGp::current() const {
  const Circuit positive = Circuit::where_positive(logits_.values) & open();
  return nodes_ ? positive & nodes_->edges_above(0) : positive;
}

Discovery DiscoGp::result() const {
  const bool is_priced = !problem_.budget().earlier.empty();
  Discovery found{is_priced ? checked_threshold(problem_, logits_.values, open(), loss_) : current(), logits_.values};
  for (const Index edge : (problem_.allowed & ~found.circuit).edges())
    found.scores[edge] = -std::abs(found.scores[edge]);
  return found;
}

std::vector<double> DiscoGp::prices(double done) const {
  const double weight =
      done < settings_.ramp
          ? std::lerp(settings_.sparsity_start, settings_.sparsity_peak, done / settings_.ramp)
          : std::lerp(settings_.sparsity_peak, settings_.sparsity_end, (done - settings_.ramp) / (1 - settings_.ramp));
  std::vector<double> prices(logits_.values.size(), weight / problem_.graph().edges());
  overlap_.add_to(prices);
  if (problem_.max_overlap) return prices;
  // OASR's penalty is the mean gate probability over the union of the circuits to avoid.
  const std::vector<Index> edges = union_of(problem_.graph(), problem_.avoided).edges();
  for (const Index edge : edges)
    prices[edge] += settings_.overlap / settings_.overlap_edges.value_or(std::ssize(edges));
  return prices;
}

double DiscoGp::fidelity_step(Prompts batch, const Moment& now) {
  const Index number = now.number;
  const Circuit wanted = open();
  const GateDraw draw = draw_gates(logits_.values, wanted, settings_.temperature, {problem_.seed, "gates", number});
  NodeGates* const nodes = nodes_ && now.clock < node_steps_ && (now.clock > 0 || !now.waits) ? &*nodes_ : nullptr;
  const Gates gates = nodes != nullptr ? nodes->draw(draw.gates, {problem_.seed, "nodes", number}) : draw.gates;
  Gradient gradient = problem_.mean_gradient(batch, gates, wanted, loss_);
  if (nodes != nullptr) nodes->step(draw.gates, gradient.gates, settings_.learning_rate, !now.waits);
  std::ranges::transform(gradient.gates, draw.slopes, gradient.gates.begin(), std::multiplies());
  add_penalty(logits_.values, prices(now.done), gradient.gates);
  // Before the task is learnt, the full rate would scatter the logits faster than the gradient orders them.
  logits_.step(gradient.gates, settings_.learning_rate * (now.waits ? 0.5 : 1), settings_.weight_decay);
  return gradient.loss;
}

void DiscoGp::completeness_step(Prompts batch, const Moment& now) {
  const Index number = now.number;
  const auto first = static_cast<Index>(std::ceil(settings_.ramp * settings_.steps));
  if (settings_.skips_completeness && !now.waits && (now.clock - first) % complement_steps == 0) {
    const std::vector<Prompt> sample = problem_.draw({number, number + complement_prompts});
    const double accuracy = problem_.fit(sample, problem_.allowed & ~current(), Loss::task).accuracy;
    // Within two standard errors of a half, or below.
    is_complete_ = accuracy <= 0.5 + 1 / std::sqrt(complement_prompts) ? 1 : 0;
  }
  if (is_complete_ > 0) return;
  const Circuit wanted = open();
  GateDraw draw = draw_gates(logits_.values, wanted, settings_.temperature, {problem_.seed, "complement", number});
  for (const Index edge : problem_.allowed.edges()) draw.gates[edge] = 1 - draw.gates[edge];
  std::vector<float> gradient = problem_.mean_gradient(batch, draw.gates, wanted, Loss::indifference).gates;
  for (std::size_t edge = 0; edge < gradient.size(); ++edge)
    gradient[edge] = gradient[edge] * -draw.slopes[edge] * static_cast<float>(settings_.completeness);
  logits_.step(gradient, settings_.learning_rate, settings_.weight_decay);
}

void DiscoGp::freeze(Index clock) {
  // A repelled circuit grows again on new edges while the weight of sparsity falls.
  const bool regrows = !problem_.avoided.empty() && clock >= settings_.ramp * settings_.steps;
  const bool is_due = settings_.freeze && !regrows && (clock + 1) % freeze_steps == 0;
  const bool decides_nodes = clock + 1 == node_steps_;
  if (!is_due && !decides_nodes) return;
  const double limit = settings_.freeze.value_or(-HUGE_VAL);
  Circuit left = above(limit, logits_.values, open());
  if (nodes_) left = left & nodes_->edges_above(decides_nodes ? 0 : limit / 2);
  open_ = problem_.cleaned(left).gates();
}

std::optional<Standing> DiscoGp::step(Index number) {
  const Index clock = settings_.patience > 0 ? std::llround(clock_) : number;
  const double done = static_cast<double>(clock) / settings_.steps;
  const Moment now{number, clock, done, mean_loss_ > learnt_loss && number - clock < steps() - settings_.steps};
  const std::vector<Prompt> batch = problem_.draw({number * batch_, (number + 1) * batch_});
  const double loss = fidelity_step(batch, now);
  mean_loss_ = std::lerp(mean_loss_, std::min(static_cast<float>(loss), 1.0F), 0.05F);
  if (done >= settings_.ramp && settings_.completeness > 0) completeness_step(batch, now);
  if (!now.waits) {
    freeze(clock);
    ++clock_;
  }
  const Circuit circuit = current();
  // The budget is reached with the nodes' phase, before freezing closes the other ways through the model.
  overlap_.steer(problem_.cleaned(circuit), done / node_phase);
  return Standing{loss, circuit.size()};
}

}  // namespace

DiscoGpSettings DiscoGpSettings::oasr() {
  return {.steps = 1000,
          .batch = 32,
          .learning_rate = 0.07,
          .initial_logit = 0.1,
          .sparsity_start = 1,
          .sparsity_peak = 20,
          .sparsity_end = 2.5,
          .ramp = 0.8,
          .node_weight = 0,
          .freeze = std::nullopt,
          .skips_completeness = false,
          .patience = 0,
          .beta2 = 0.999};
}

DiscoGpSettings DiscoGpSettings::for_loss(Loss loss) const {
  DiscoGpSettings settled = *this;
  // The KL tells more of each prompt than two logits do, and a faithful circuit needs more nodes than a sheaf.
  settled.batch = batch.value_or(loss == Loss::kl ? 8 : 16);
  settled.node_weight = node_weight.value_or(loss == Loss::kl ? 0.4 : 1.5);
  return settled;
}

Options DiscoGpSettings::options() {
  return {integer_option("discogp.steps", steps, 1, 5'000'000, "batches to train on"),
          integer_option("discogp.batch", batch, 1, 1 << 16, "auto",
                         "prompts per step, over all ranks; auto is 8, or 16 with the task's loss"),
          number_option("discogp.learning-rate", learning_rate, 0, 100, "AdamW's; half of it while the schedule waits"),
          number_option("discogp.weight-decay", weight_decay, 0, 1, "AdamW's"),
          number_option("discogp.beta2", beta2, 0, 0.99999, "AdamW's decay of the squared gradients"),
          number_option("discogp.initial-logit", initial_logit, -100, 100, "the mean of the first logits"),
          number_option("discogp.initial-deviation", initial_deviation, 0, 100, "their standard deviation"),
          number_option("discogp.temperature", temperature, 1e-3, 100, "of the Gumbel-sigmoid"),
          number_option("discogp.sparsity-start", sparsity_start, 0, 1e6, "the weight of sparsity at the first step"),
          number_option("discogp.sparsity-peak", sparsity_peak, 0, 1e6, "at the end of the ramp"),
          number_option("discogp.sparsity-end", sparsity_end, 0, 1e6, "at the last step"),
          number_option("discogp.ramp", ramp, 0, 1, "the share of the steps before the peak"),
          number_option("discogp.completeness", completeness, 0, 1e6,
                        "with the task's loss: the weight of the complement's, after the ramp"),
          number_option("discogp.overlap", overlap, 0, 1e6,
                        "the weight of the penalty on avoided edges; with max-overlap, at the start"),
          integer_option("discogp.overlap-edges", overlap_edges, 1, EdgeGraph::max_edges, "auto",
                         "that weight is shared among this number of edges; auto is the avoided ones"),
          number_option("discogp.node-weight", node_weight, 0, 1e6, "auto",
                        "the weight of the penalty on heads and MLPs; auto is 0.4, or 1.5 with the task's loss"),
          number_option("discogp.freeze", freeze, -100, 0, "never", "a gate whose logit falls to this stays off"),
          flag_option("discogp.skip-completeness", skips_completeness, "while the complement is at chance"),
          number_option(
              "discogp.patience", patience, 0, 2,
              "with the task's loss: the schedule waits until that is learnt, for at most this share of the steps")};
}

Circuit checked_threshold(const Problem& problem, std::span<const float> logits, const Circuit& open, Loss loss) {
  const std::vector<Prompt> prompts = problem.draw({0, std::min(threshold_prompts, std::ssize(problem.training))});
  Circuit best;
  double best_loss = HUGE_VAL;
  for (const float threshold : {0.0F, -0.5F, -1.0F, -2.0F}) {
    if (best_loss <= threshold_gain) break;
    const Circuit circuit = above(threshold, logits, open);
    const double found = problem.fit(prompts, circuit, loss).loss;
    if (found >= best_loss - threshold_gain) continue;
    best = circuit;
    best_loss = found;
  }
  return best;
}

std::unique_ptr<Method> make_discogp(const Problem& problem, DiscoGpSettings settings, Loss loss) {
  settings = settings.for_loss(loss);
  if (loss == Loss::kl) {
    // The KL is 0 at the full model, so there is no task to learn first. It also says nothing of the complement.
    settings.patience = settings.completeness = 0;
    // A weight is shared among the edges, so in a small graph one edge would cost more than the whole KL.
    const double scale = std::min(1.0, static_cast<double>(problem.graph().edges()) / gpt2_small_edges);
    for (double* weight : {&settings.sparsity_start, &settings.sparsity_peak, &settings.sparsity_end}) *weight *= scale;
    settings.node_weight = settings.node_weight.value() * scale;
  }
  return std::make_unique<DiscoGp>(problem, settings, loss);
}

}  // namespace mechgraph
