#include "engine/edge_search/overlap_budget.hpp"

#include <algorithm>
#include <cmath>

namespace mechgraph {
namespace {

/// The prices are in units of the loss. An edge without which the task fails is worth about ten times the highest
/// price. Such an edge stays however many circuits have it, since the highest price limits their sum too.
constexpr double lowest_price = 1e-5;
constexpr double highest_price = 0.05;
/// The most that a price's logarithm moves in a step.
constexpr double price_rate = 0.03;

}  // namespace

Index OverlapBudget::allowance(const Circuit& other, Index size) const {
  if (max_share) return std::llround(std::floor(*max_share * other.size() + 1e-9));
  return std::max<Index>(std::llround(std::floor(max_iou * (size + other.size()) / (1 + max_iou) + 1e-9)), 1);
}

bool OverlapBudget::holds(const Circuit& circuit) const {
  return std::ranges::all_of(
      earlier, [&](const Circuit& other) { return (circuit & other).size() <= allowance(other, circuit.size()); });
}

double OverlapBudget::largest_iou(const Circuit& circuit) const {
  double largest = 0;
  for (const Circuit& other : earlier) {
    const auto shared = static_cast<double>((circuit & other).size());
    largest = std::max(largest, shared / std::max<Index>((circuit | other).size(), 1));
  }
  return largest;
}

std::vector<Index> OverlapBudget::first_within(std::span<const Index> ranked, Index count, Index size) const {
  std::vector<Index> left(earlier.size());
  std::ranges::transform(earlier, left.begin(), [&](const Circuit& other) { return allowance(other, size); });
  std::vector<Index> taken;
  for (const Index edge : ranked) {
    bool fits = std::ssize(taken) < count;
    for (std::size_t i = 0; fits && i < earlier.size(); ++i) fits = left[i] > 0 || !earlier[i].has(edge);
    if (!fits) continue;
    for (std::size_t i = 0; i < earlier.size(); ++i) left[i] -= earlier[i].has(edge) ? 1 : 0;
    taken.push_back(edge);
  }
  return taken;
}

OverlapPrices::OverlapPrices(OverlapBudget budget, const std::function<double(Index)>& first_price)
    : budget_(std::move(budget)) {
  if (budget_.earlier.empty()) return;
  Circuit common = budget_.earlier.front();
  for (const Circuit& other : budget_.earlier) {
    common = common & other;
    sets_.push_back(other.edges());
    prices_.push_back(static_cast<float>(first_price(other.size())));
  }
  if (budget_.earlier.size() == 1) return;
  sets_.push_back(common.edges());
  prices_.push_back(prices_.front());
}

void OverlapPrices::steer(const Circuit& current, double progress) {
  // A circuit that is still large will shrink, and may then share less. The earlier ones show how far.
  Index largest = 0;
  for (const Circuit& other : budget_.earlier) largest = std::max(largest, other.size());
  const Index own_size = std::min(current.size(), largest);
  for (std::size_t i = 0; i < sets_.size(); ++i) {
    const Index size = std::ssize(sets_[i]);
    if (size == 0 || prices_[i] == 0) continue;
    const Index goal = i < budget_.earlier.size() ? budget_.allowance(budget_.earlier[i], own_size) : ceil_div(size, 2);
    const double aim = size * std::pow(static_cast<double>(goal) / size, std::min(progress, 1.0));
    const Index shared = std::ranges::count_if(sets_[i], [&](Index edge) { return current.has(edge); });
    const double excess = std::clamp(std::log((shared + 1) / (aim + 1)), -1.0, 1.0);
    prices_[i] =
        static_cast<float>(std::clamp(prices_[i] * std::exp(price_rate * excess), lowest_price, highest_price));
  }
}

void OverlapPrices::add_to(std::span<double> prices) const {
  std::vector<double> sums(prices.size());
  for (std::size_t i = 0; i < sets_.size(); ++i) {
    for (const Index edge : sets_[i]) sums[edge] += prices_[i];
  }
  for (std::size_t edge = 0; edge < sums.size(); ++edge) prices[edge] += std::min(sums[edge], highest_price);
}

}  // namespace mechgraph
