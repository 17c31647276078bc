#include "engine/statistics/stratified.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

namespace mechgraph {
namespace {

constexpr double z_of_95_percent = 1.959963984540054;

bool tells_nothing(const FourfoldTable& table) {
  const Index hits = table.hits + table.hits_against;
  return table.repeats == 0 || table.size == 0 || table.size_against == 0 || hits == 0 ||
         hits == table.size + table.size_against;
}

/// Sato's interval (1990) inverts a score test, and so has a finite end where one side has no hit.
Association odds_ratio_of(std::span<const FourfoldTable> tables) {
  double ours = 0;
  double theirs = 0;
  double spread = 0;
  for (const auto& [size, size_against, hits, hits_against, repeats] : tables) {
    const auto all = static_cast<double>(size + size_against);
    const Index misses = size - hits;
    const Index misses_against = size_against - hits_against;
    const double for_ours = static_cast<double>(hits) * misses_against / all * repeats;
    const double for_theirs = static_cast<double>(hits_against) * misses / all * repeats;
    ours += for_ours;
    theirs += for_theirs;
    spread += (for_ours * (hits_against + misses + 1) + for_theirs * (hits + misses_against + 1)) / all;
  }
  const double margin = z_of_95_percent * z_of_95_percent * spread;
  const double root = 2 * ours * theirs + margin + std::sqrt((4 * ours * theirs + margin) * margin);
  return {ours / theirs, 2 * ours * ours / root, root / (2 * theirs * theirs)};
}

}  // namespace

StratifiedTest::Cumulants StratifiedTest::cumulants(const FourfoldTable& table, double tilt) const {
  const Index hits = table.hits + table.hits_against;
  const Index least = std::max<Index>(hits - table.size_against, 0);
  const Index most = std::min(hits, table.size);
  const double odds = std::exp(tilt);
  // The chance of a + 1 hits is that of a, times rise(a) / fall(a).
  const auto rise = [&](Index a) { return odds * static_cast<double>((table.size - a) * (hits - a)); };
  const auto fall = [&](Index a) { return static_cast<double>((a + 1) * (table.size_against - hits + a + 1)); };
  const Index mode =
      *std::ranges::partition_point(std::views::iota(least, most + 1), [&](Index a) { return rise(a) > fall(a); });
  double sum = 1;
  double first = 0;
  double second = 0;
  for (const Index step : {1, -1}) {
    double weight = 1;
    for (Index a = mode + step; a >= least && a <= most && weight > 1e-9; a += step) {
      weight *= step > 0 ? rise(a - 1) / fall(a - 1) : fall(a) / rise(a);
      const auto distance = static_cast<double>(a - mode);
      sum += weight;
      first += weight * distance;
      second += weight * distance * distance;
    }
  }
  const double at_mode = log_choose_(table.size, mode) + log_choose_(table.size_against, hits - mode) -
                         log_choose_(table.size + table.size_against, hits);
  return {at_mode + tilt * mode + std::log(sum), mode + first / sum, (second - first * first / sum) / sum};
}

double StratifiedTest::deviate(std::span<const FourfoldTable> tables, double hits, double tilt) const {
  // Counts are whole, so the tail starts half a hit earlier.
  const double start = hits - 0.5;
  Cumulants sums{};
  // The tilt that makes `start` the mean lies between these.
  double below = 0;
  double above = 100;
  for (int round = 0; round < 100; ++round) {
    sums = {};
    for (const FourfoldTable& table : tables) {
      const Cumulants own = cumulants(table, tilt);
      sums.value += own.value * table.repeats;
      sums.mean += own.mean * table.repeats;
      sums.variance += own.variance * table.repeats;
    }
    const double step = (start - sums.mean) / sums.variance;
    if (std::abs(step) < 1e-4 * tilt) break;
    (step > 0 ? below : above) = tilt;
    tilt = tilt + step > below && tilt + step < above ? tilt + step : (below + above) / 2;
  }
  // Barndorff-Nielsen's r*.
  const double root = std::sqrt(2 * (tilt * start - sums.value));
  const double score = 2 * std::sinh(tilt / 2) * std::sqrt(sums.variance);
  return std::max(root + std::log(score / root) / root, 0.0);
}

Association StratifiedTest::operator()(std::vector<FourfoldTable> tables) const {
  std::erase_if(tables, tells_nothing);
  if (tables.empty()) return {NAN, NAN, NAN, NAN, NAN};
  Association found = odds_ratio_of(tables);
  const double sign = found.odds_ratio < 1 ? -1 : 1;
  double hits = 0;
  double mean = 0;
  double variance = 0;
  for (FourfoldTable& table : tables) {
    if (sign < 0) table = table.swapped();
    const auto all = static_cast<double>(table.size + table.size_against);
    const double share = (table.hits + table.hits_against) / all;
    hits += static_cast<double>(table.hits) * table.repeats;
    mean += share * table.size * table.repeats;
    variance += share * (1 - share) * table.size * table.size_against / (all - 1) * table.repeats;
  }
  const double excess = hits - 0.5 - mean;
  // Next to the mean, r* divides one rounding error by another.
  const bool is_at_the_mean = excess < 0.05 * std::sqrt(variance);
  found.z = is_at_the_mean ? 0 : sign * deviate(tables, hits, std::min(excess / variance, 3.0));
  found.p = std::erfc(std::abs(found.z) / std::numbers::sqrt2);
  return found;
}

std::vector<double> q_values(const std::vector<double>& p_values) {
  std::vector<Index> order;
  for (Index i = 0; i < std::ssize(p_values); ++i) {
    if (!std::isnan(p_values[i])) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](Index i) { return p_values[i]; });
  std::vector<double> q(p_values.size(), NAN);
  double least = 1;
  for (Index rank = std::ssize(order); rank > 0; --rank)
    q[order[rank - 1]] = least = std::min(least, p_values[order[rank - 1]] * std::ssize(order) / rank);
  return q;
}

}  // namespace mechgraph
