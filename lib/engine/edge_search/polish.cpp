#include "engine/edge_search/polish.hpp"

#include <algorithm>
#include <cmath>

namespace mechgraph {
namespace {

constexpr double polish_rate = 0.2;
/// The share of the edges that a proposal lacks: at first and at most, and where the polish ends.
constexpr float largest_cut = 0.25;
constexpr float smallest_cut = 0.04F;
/// For each kept edge, this many stay in training, so that a cut can be undone.
constexpr double open_per_kept = 1.5;
/// The most that the loss may rise by the cut to the budget on shared edges. Chance on a task is 0.69.
constexpr double budget_slack = 0.2;
constexpr Index history_columns = 4;

}  // namespace

Options PolishSettings::options() {
  return {
      integer_option("polish.edges", edges, 0, EdgeGraph::max_edges, "any", "cut to this many, whatever the loss"),
      number_option("polish.slack", slack, 0, 1e6, "a cut is kept while the loss is within this and 5% of its lowest"),
      choice_option("polish.loss", loss, {"auto", "task", "kl"}, "task or kl; auto is kl if that is the search's loss"),
      integer_option("polish.rounds", rounds, 1, 1000, "the most cuts to try"),
      integer_option("polish.steps", steps, 1, 10'000, "batches to train the gates on before each cut"),
      integer_option("polish.batch", batch, 1, 1 << 16, "prompts per step, over all ranks"),
      integer_option("polish.prompts", prompts, 1, 1 << 20, "training prompts on which each cut is checked")};
}

Polish::Polish(Problem problem, const PolishSettings& settings, const Circuit& start, std::span<const float> scores)
    : problem_(std::move(problem)),
      settings_(settings),
      loss_(settings.loss == "kl" ? Loss::kl : Loss::task),
      budget_(problem_.budget()),
      overlap_(budget_, [](Index size) { return 1.0 / std::max<Index>(size, 1); }),
      check_prompts_(problem_.draw({0, std::min(settings.prompts, std::ssize(problem_.training))})),
      logits_(problem_.graph().edges(), 0.98),
      open_(problem_.cleaned(start & problem_.allowed).gates()),
      kept_(open_),
      chosen_(open_),
      numbers_{largest_cut, 0, HUGE_VALF, HUGE_VALF},
      history_((settings.rounds + 1) * history_columns, -1) {
  const Circuit circuit = Circuit::where_positive(open_);
  const std::vector<Index> edges = scores.empty() ? circuit.edges() : circuit.ranked(scores);
  for (std::size_t place = 0; place < edges.size(); ++place)
    logits_.values[edges[place]] =
        std::lerp(5.0F, 2.0F, scores.empty() ? 0.5F : static_cast<float>(place) / edges.size());
  numbers_.price = 0.1F / static_cast<float>(std::max<Index>(circuit.size(), 1));
  if (settings.edges >= circuit.size()) settings_.edges.reset();
  problem_.remember_prompts(loss_);
}

std::vector<std::span<float>> Polish::state() {
  std::vector<std::span<float>> arrays = logits_.state();
  arrays.insert(arrays.end(), {open_, kept_, chosen_, history_});
  for (float* number : {&numbers_.cut, &numbers_.price, &numbers_.lowest_loss, &numbers_.lowest_validation_loss})
    arrays.emplace_back(number, 1);
  if (!overlap_.state().empty()) arrays.push_back(overlap_.state());
  return arrays;
}

bool Polish::is_finished() const {
  return numbers_.cut < smallest_cut;
}

bool Polish::is_within_limits(const Circuit& circuit) const {
  return circuit.size() <= settings_.edges.value_or(circuit.size()) && budget_.holds(circuit);
}

double Polish::bound(double lowest) const {
  // At a given size there is nothing to gain but a lower loss.
  return settings_.edges ? lowest : 1.05 * lowest + settings_.slack;
}

Index Polish::proposed_size() const {
  const Circuit kept = Circuit::where_positive(kept_);
  // The first cut is of shared edges alone, since only a loose bound guards it.
  if (!budget_.holds(kept)) return kept.size();
  return std::max(kept.size() - std::max<Index>(std::llround(numbers_.cut * kept.size()), 1),
                  settings_.edges.value_or(0));
}

double Polish::train(Index number) {
  const Circuit open = Circuit::where_positive(open_);
  const GateDraw draw = draw_gates(logits_.values, open, 1, {problem_.seed, "polish", number});
  const Index first = std::ssize(check_prompts_) + number * settings_.batch;
  Gradient gradient = problem_.mean_gradient(problem_.draw({first, first + settings_.batch}), draw.gates, open, loss_);
  std::ranges::transform(gradient.gates, draw.slopes, gradient.gates.begin(), std::multiplies());
  std::vector<double> prices(open_.size(), numbers_.price);
  overlap_.add_to(prices);
  add_penalty(logits_.values, prices, gradient.gates);
  logits_.step(gradient.gates, polish_rate, 0.01);

  // The price follows the size, so that the gates train the circuit that will be proposed.
  const Circuit positive = problem_.cleaned(Circuit::where_positive(logits_.values) & open);
  const double excess = std::log((positive.size() + 1.0) / (proposed_size() + 1.0));
  numbers_.price *= static_cast<float>(std::exp(std::clamp(0.1 * excess, -0.03, 0.03)));
  overlap_.steer(positive, 1);
  return gradient.loss;
}

bool Polish::check(const Circuit& circuit, Index round) {
  const std::span<float> row = std::span(history_).subspan(round * history_columns, history_columns);
  const auto loss = static_cast<float>(problem_.fit(check_prompts_, circuit, loss_).loss);
  row[0] = static_cast<float>(circuit.size());
  row[1] = loss;
  if (loss >= bound(numbers_.lowest_loss)) return false;
  // A circuit that shares too much is of more use than one that has lost the task.
  if (!budget_.holds(Circuit::where_positive(kept_)) && loss > history_[1] + budget_slack) return false;
  const Fit validation =
      problem_.fit(problem_.validation.empty() ? check_prompts_ : problem_.validation, circuit, loss_);
  row[2] = static_cast<float>(validation.loss);
  row[3] = static_cast<float>(validation.accuracy);
  kept_ = circuit.gates();
  if (row[2] <= bound(numbers_.lowest_validation_loss)) chosen_ = kept_;
  // Until the limits are met there is no lowest loss to stay near.
  if (!is_within_limits(circuit)) return true;
  numbers_.lowest_loss = std::min(numbers_.lowest_loss, loss);
  numbers_.lowest_validation_loss = std::min(numbers_.lowest_validation_loss, row[2]);
  return true;
}

void Polish::end_round(Index round) {
  const Circuit circuit =
      problem_.first_within_budget(Circuit::where_positive(open_).ranked(logits_.values), proposed_size());
  if (!check(circuit, round)) {
    numbers_.cut /= 2;
    return;
  }
  numbers_.cut = circuit.size() == 0 ? 0 : std::min(numbers_.cut * 1.4F, largest_cut);
  const Circuit open = Circuit::where_positive(open_);
  open_ =
      problem_.cleaned(circuit | Circuit::highest(logits_.values, std::llround(open_per_kept * circuit.size()), open))
          .gates();
}

std::optional<Standing> Polish::step(Index number) {
  if (number == 0) check(Circuit::where_positive(kept_), 0);
  const double loss = train(number);
  if ((number + 1) % settings_.steps == 0) end_round((number + 1) / settings_.steps);
  return Standing{loss, Circuit::where_positive(kept_).size()};
}

Discovery Polish::result() const {
  Discovery found{Circuit::where_positive(chosen_), logits_.values};
  // An edge that never had a gate ranks below all that did.
  const float lowest = std::ranges::min(found.scores);
  std::ranges::replace(found.scores, 0.0F, lowest - 1);
  if (found.circuit.size() > settings_.edges.value_or(found.circuit.size()))
    found.warning = "the polish ran out of rounds before it reached its size";
  return found;
}

std::vector<PolishRound> Polish::rounds() const {
  std::vector<PolishRound> all;
  for (std::size_t at = 0; at < history_.size() && history_[at] >= 0; at += history_columns) {
    all.push_back({std::llround(history_[at]), history_[at + 1]});
    if (history_[at + 3] >= 0) all.back().validation = {history_[at + 2], history_[at + 3]};
  }
  return all;
}

}  // namespace mechgraph
