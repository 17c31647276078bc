#include "engine/edge_search/anneal.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/random.hpp"
#include "engine/edge_search/adam.hpp"

namespace mechgraph {
namespace {

constexpr Index scoring_prompts = 32;
constexpr Index scoring_points = 4;
/// The search starts where EAP-IG's edges would be in balance if they cost a quarter.
constexpr double starting_discount = 4;
/// The shares of the steps after which the size has come down, and the shared edges have.
constexpr double size_ramp = 0.6;
constexpr double overlap_ramp = 0.2;
constexpr double last_temperature = 0.3;
/// A needed edge that is drawn as off makes that step's gradient useless, so such draws must become very rare.
constexpr float highest_logit = 10;
constexpr float lowest_logit = -8;
/// At these intervals, edges under that logit are closed for good, unless they rank within twice the size.
constexpr Index closing_steps = 20;
constexpr float closing_logit = -4;
/// A circuit of a few edges is lost whole with any one of them, so a search that picks its size keeps some to spare.
constexpr double fewest_trained_edges = 16;

/// Where a task is spread over many edges, the balance yields, so that no more of the empty circuit's KL is left.
constexpr double most_loss_left = 0.15;

/// How far `count` is above `aim`, as the logarithm of their ratio, and no more than one step should undo.
double excess_over(double count, double aim) {
  return std::clamp(std::log((count + 1) / (aim + 1)), -0.3, 0.3);
}

class Anneal : public Method {
 public:
  Anneal(Problem problem, const AnnealSettings& settings);

  Index steps() const override { return 1 + settings_.steps; }
  std::optional<Standing> step(Index number) override;
  Discovery result() const override;
  std::vector<std::span<float>> state() override;

 private:
  /// The size at which a circuit's edges and its loss weigh the same, if the loss falls as the edges grow.
  double balanced_size(double edges, double loss) const {
    // Rounding can make a KL negative.
    return std::sqrt(100 * settings_.balance * edges * std::max(loss, 0.0) / empty_loss_);
  }
  void start();
  /// One step of the logits. Returns the loss.
  double train(Index number, double temperature, double rate);
  /// Moves the aim for the size, and shifts the logits so that the gates keep to it and to the budget of shared edges.
  void steer(double done, double temperature);
  /// The expected number of these edges that are on.
  double expected_on(std::span<const Index> edges, double temperature) const;
  void shift(std::span<const Index> edges, double by);
  void close_edges();
  /// Collective.
  Circuit chosen() const;

  Problem problem_;
  AnnealSettings settings_;
  OverlapBudget budget_;
  Adam logits_;
  Gates open_;
  /// For each edge, the last step at which its logit was positive; below 1, its place in EAP-IG's order.
  std::vector<float> last_on_;
  /// For each avoided circuit, what its edges cost on top of the usual price.
  std::vector<float> overlap_prices_;
  float empty_loss_ = 0, mean_loss_ = 0, first_size_ = 0, size_ = 0;
};

Anneal::Anneal(Problem problem, const AnnealSettings& settings)
    : problem_(std::move(problem)),
      settings_(settings),
      budget_(problem_.budget()),
      logits_(problem_.graph().edges(), 0.98),
      open_(problem_.graph().edges()),
      last_on_(open_.size()),
      overlap_prices_(budget_.earlier.size()) {
  if (!settings.edges && !budget_.earlier.empty())
    settings_.edges = std::max<Index>(2 * budget_.earlier.front().size(), 1);
  Index count = 0;
  for (Index tokens = 0; count < std::ssize(problem_.training) && tokens < settings.tokens; ++count)
    tokens += std::ssize(problem_.training[count].tokens);
  problem_.training = problem_.training.first(count);
  problem_.remember_prompts(settings.loss);
}

std::vector<std::span<float>> Anneal::state() {
  std::vector<std::span<float>> arrays = logits_.state();
  arrays.insert(arrays.end(), {open_, last_on_, {&empty_loss_, 1}, {&mean_loss_, 1}, {&first_size_, 1}, {&size_, 1}});
  if (!overlap_prices_.empty()) arrays.emplace_back(overlap_prices_);
  return arrays;
}

void Anneal::start() {
  const auto first = [&](Index count) { return problem_.draw({0, std::min(count, std::ssize(problem_.training))}); };
  const std::vector<Prompt> prompts = first(scoring_prompts);
  const Circuit& allowed = problem_.allowed;
  std::vector<float> scores =
      problem_
          .team_mean(problem_.model->integrated_gradient(problem_.share(prompts), allowed.gates(), allowed, Loss::kl,
                                                         scoring_points),
                     std::ssize(prompts))
          .gates;
  for (float& score : scores) score = std::abs(score);
  const std::vector<Index> order = allowed.ranked(scores);
  const auto loss_of_top = [&](Index count, Prompts on) {
    return problem_.fit(on, problem_.cleaned(Circuit::highest(scores, count, allowed)), Loss::kl).loss;
  };
  // Where the empty circuit is the model already, no edge is worth anything.
  empty_loss_ = std::max(static_cast<float>(loss_of_top(0, first(16 * scoring_prompts))), 1e-6F);
  double size = std::max(4 * fewest_trained_edges, 2.0 * settings_.edges.value_or(0));
  while (size < std::ssize(order) &&
         starting_discount * std::pow(balanced_size(size, loss_of_top(std::llround(size), prompts)) / size, 2) > 1)
    size *= 1.4;
  first_size_ = size_ = static_cast<float>(std::min(size, 1.0 * std::ssize(order)));

  // Ways around an avoided circuit carry little while that circuit is there, and so rank low.
  const double pool = (budget_.earlier.empty() ? 2 : 8) * size;
  for (Index place = 0; place < std::ssize(order); ++place) {
    const Index edge = order[place];
    logits_.values[edge] = std::clamp(static_cast<float>(3 * std::log(size / (place + 1))), -3.0F, highest_logit);
    open_[edge] = place < pool ? 1 : 0;
    last_on_[edge] = 1.0F / static_cast<float>(place + 2);
  }
  open_ = problem_.cleaned(Circuit::where_positive(open_)).gates();
  std::ranges::fill(overlap_prices_, empty_loss_ / static_cast<float>(100 * settings_.balance));
}

double Anneal::train(Index number, double temperature, double rate) {
  const Circuit open = Circuit::where_positive(open_);
  const std::vector<Index> edges = open.edges();
  Random random(problem_.seed, "anneal", number);
  Gates gates(open_.size());
  for (const Index edge : edges) gates[edge] = random.uniform() < sigmoid(logits_.values[edge] / temperature) ? 1 : 0;
  Gradient gradient = problem_.mean_gradient(problem_.draw({number * settings_.batch, (number + 1) * settings_.batch}),
                                             gates, open, settings_.loss);
  // A plain mean at first, and then a running one.
  mean_loss_ = std::lerp(mean_loss_, static_cast<float>(gradient.loss), 1 / std::min(number + 1.0F, 40.0F));

  // Where the loss is next to 0, idle edges must still cost something, or they would rank with the needed ones.
  const double usual_price =
      std::max<double>(mean_loss_, empty_loss_ * fewest_trained_edges / (100 * settings_.balance)) / size_;

  // An edge's worth is the loss without it less the loss with it. The mean of the slopes at both ends gives that
  // exactly for a quadratic loss, and these weights make each end count half, however seldom it is drawn.
  for (const Index edge : edges) {
    double price = usual_price;
    for (std::size_t i = 0; i < overlap_prices_.size(); ++i)
      price += budget_.earlier[i].has(edge) ? overlap_prices_[i] : 0;
    const double on = sigmoid(logits_.values[edge]);
    // Adam's epsilon must stay far below the gradient, which is tiny for a gate that is sure.
    gradient.gates[edge] = static_cast<float>(
        1e4 * (gradient.gates[edge] * std::abs(gates[edge] - on) / 2 + price * on * (1 - on)) / empty_loss_);
  }
  logits_.step(gradient.gates, rate, 0.01);
  return gradient.loss;
}

double Anneal::expected_on(std::span<const Index> edges, double temperature) const {
  double sum = 0;
  for (const Index edge : edges) sum += open_[edge] * sigmoid(logits_.values[edge] / temperature);
  return sum;
}

void Anneal::shift(std::span<const Index> edges, double by) {
  for (const Index edge : edges)
    logits_.values[edge] = std::clamp(logits_.values[edge] + static_cast<float>(by), lowest_logit, highest_logit);
}

void Anneal::steer(double done, double temperature) {
  const std::vector<Index> open = Circuit::where_positive(open_).edges();
  const double least_faithful =
      size_ * std::min<double>(mean_loss_ / empty_loss_ / most_loss_left, first_size_ / size_);
  const double goal = settings_.edges
                          ? 1.0 * *settings_.edges
                          : std::max({balanced_size(size_, mean_loss_), least_faithful, fewest_trained_edges});
  // The first edges to go are easy to tell, so most of the time is spent near the goal.
  const double aim = first_size_ * std::pow(goal / first_size_, 1 - std::pow(std::max(1 - done / size_ramp, 0.0), 2));
  // The loss is noisy, and the size should not follow its noise.
  size_ *= static_cast<float>(std::pow(aim / size_, settings_.edges || done < size_ramp ? 0.3 : 0.01));
  shift(open, -excess_over(expected_on(open, temperature), size_));

  for (std::size_t i = 0; i < overlap_prices_.size(); ++i) {
    const Circuit& other = budget_.earlier[i];
    const std::vector<Index> shared = other.edges();
    const double all = std::ssize(shared) + 1.0;
    const double allowed = budget_.allowance(other, settings_.edges.value_or(0)) + 1.0;
    const double excess = excess_over(expected_on(shared, temperature),
                                      all * std::pow(allowed / all, std::min(done / overlap_ramp, 1.0)) - 1);
    overlap_prices_[i] = std::min(overlap_prices_[i] * static_cast<float>(std::exp(0.3 * excess)), empty_loss_);
    shift(shared, -std::max(excess, 0.0));
  }
}

void Anneal::close_edges() {
  const Circuit open = Circuit::where_positive(open_);
  // Which shared edges are needed shows only as the others go.
  Circuit kept =
      Circuit::highest(logits_.values, std::llround(2 * size_), open) | union_of(problem_.graph(), budget_.earlier);
  for (const Index edge : open.edges()) kept.set(edge, kept.has(edge) || logits_.values[edge] > closing_logit);
  open_ = problem_.cleaned(kept & open).gates();
}

std::optional<Standing> Anneal::step(Index number) {
  if (number == 0) {
    start();
    return std::nullopt;
  }
  if (Circuit::where_positive(open_).size() == 0) return std::nullopt;
  const double done = static_cast<double>(number - 1) / settings_.steps;
  const double cooled = std::max(done - size_ramp, 0.0) / (1 - size_ramp);
  const double temperature = std::lerp(1.0, last_temperature, cooled);
  const double loss = train(number - 1, temperature, settings_.learning_rate * (1 - cooled));
  steer(done, temperature);
  if (number % closing_steps == 0 && (budget_.earlier.empty() || done > overlap_ramp)) close_edges();
  const std::vector<Index> on = (Circuit::where_positive(logits_.values) & Circuit::where_positive(open_)).edges();
  for (const Index edge : on) last_on_[edge] = static_cast<float>(number);
  return Standing{loss, std::ssize(on)};
}

Circuit Anneal::chosen() const {
  const std::vector<Index> order = Circuit::where_positive(open_).ranked(logits_.values);
  if (settings_.edges) return problem_.first_within_budget(order, *settings_.edges);
  const Prompts prompts = problem_.validation.empty()
                              ? problem_.training.first(std::min<Index>(200, std::ssize(problem_.training)))
                              : problem_.validation;
  const double price = std::min(1 / (100 * settings_.balance), most_loss_left / size_);
  Circuit best;
  double least_cost = HUGE_VAL;
  const auto improves = [&](const Circuit& circuit) {
    const double cost = problem_.fit(prompts, circuit, Loss::kl).loss / empty_loss_ + price * circuit.size();
    if (cost > least_cost) return false;
    best = circuit;
    least_cost = cost;
    return true;
  };
  for (Index size = std::llround(size_); size > 0 && improves(problem_.first_within_budget(order, size));)
    size -= ceil_div(size, 10);
  // The spare edges of a small circuit had no gradient to rank them, so each is tried.
  if (best.size() > 2 * fewest_trained_edges) return best;
  const std::vector<Index> edges = best.ranked(logits_.values);
  for (const Index edge : edges | std::views::reverse) {
    if (best.has(edge)) improves(problem_.cleaned(best.with(edge, false)));
  }
  return best;
}

Discovery Anneal::result() const {
  Discovery found{chosen(), last_on_};
  for (float& score : found.scores) score = score / static_cast<float>(steps()) - 1;
  for (const Index edge : found.circuit.edges()) found.scores[edge] = logits_.values[edge] - lowest_logit;
  return found;
}

}  // namespace

Options AnnealSettings::options() {
  return {
      number_option(
          "anneal.balance", balance, 1e-2, 1e7,
          "the edges that are worth 1% of the empty circuit's KL; more gives a larger, more faithful circuit"),
      integer_option("anneal.edges", edges, 1, EdgeGraph::max_edges, "auto",
                     "the most edges; auto follows the balance, or is twice the first avoided circuit"),
      number_option("anneal.max-shared", max_shared, 0, 1, "none",
                    "the largest share of each avoided circuit's edges, in place of max-overlap"),
      integer_option("anneal.tokens", tokens, 1, Index{1} << 40, "train on the first prompts, up to this many tokens"),
      integer_option("anneal.steps", steps, 1, 5'000'000, "batches to train on"),
      integer_option("anneal.batch", batch, 1, 1 << 16, "prompts per step, over all ranks"),
      number_option("anneal.learning-rate", learning_rate, 0, 100, "Adam's, until the size is reached"),
      loss_option("anneal.loss", loss, {Loss::kl, Loss::kl_and_task})};
}

Index annealed_prompts(const AnnealSettings& settings) {
  constexpr Index draws_per_prompt = 5;
  constexpr Index most = 2400;
  return std::min(ceil_div(settings.steps * settings.batch, draws_per_prompt), most);
}

std::unique_ptr<Method> make_anneal(const Problem& problem, const AnnealSettings& settings) {
  return std::make_unique<Anneal>(problem, settings);
}

}  // namespace mechgraph
