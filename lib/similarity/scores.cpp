#include "similarity/scores.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.hpp"

namespace mechgraph {
namespace {

struct Contingency {
  Contingency(const Labels& a, const Labels& b) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      ++cells[{a[i], b[i]}];
      ++rows[a[i]];
      ++columns[b[i]];
    }
  }

  std::map<std::pair<std::int32_t, std::int32_t>, Index> cells;
  std::map<std::int32_t, Index> rows;
  std::map<std::int32_t, Index> columns;
};

double pairs(Index count) {
  return static_cast<double>(count) * (count - 1) / 2;
}

template <typename Counts>
double pairs_within(const Counts& counts) {
  double total = 0;
  for (const auto& [label, count] : counts) total += pairs(count);
  return total;
}

template <typename Counts>
double entropy(const Counts& counts, double items) {
  double total = 0;
  for (const auto& [label, count] : counts) total -= count / items * std::log(count / items);
  return total;
}

/// For each size, the number of groups that have it.
std::map<Index, Index> size_counts(const std::map<std::int32_t, Index>& groups) {
  std::map<Index, Index> counts;
  for (const auto& [label, size] : groups) ++counts[size];
  return counts;
}

/// The mean over all ways to deal the items to groups of these sizes (Vinh, Epps and Bailey 2010).
double expected_mutual_information(const Contingency& table, Index items) {
  const LogBinomials log_choose(items);
  const std::map<Index, Index> columns = size_counts(table.columns);
  double total = 0;
  for (const auto [a, with_a] : size_counts(table.rows)) {
    for (const auto [b, with_b] : columns) {
      for (Index shared = std::max<Index>(a + b - items, 1); shared <= std::min(a, b); ++shared) {
        const double chance =
            std::exp(log_choose(a, shared) + log_choose(items - a, b - shared) - log_choose(items, b));
        total += chance * with_a * with_b * shared / items * std::log(static_cast<double>(items) * shared / a / b);
      }
    }
  }
  return total;
}

}  // namespace

double adjusted_rand_index(const Labels& a, const Labels& b) {
  const Contingency table(a, b);
  const double in_both = pairs_within(table.cells);
  const double in_a = pairs_within(table.rows);
  const double in_b = pairs_within(table.columns);
  if (in_a == in_both && in_b == in_both) return 1;
  const double expected = in_a * in_b / pairs(std::ssize(a));
  return (in_both - expected) / ((in_a + in_b) / 2 - expected);
}

double normalized_mutual_information(const Labels& a, const Labels& b) {
  const Contingency table(a, b);
  if (table.cells.size() <= 1) return 1;
  const auto items = static_cast<double>(a.size());
  const double both = entropy(table.rows, items) + entropy(table.columns, items);
  return std::max(both - entropy(table.cells, items), 0.0) / (both / 2);
}

double adjusted_mutual_information(const Labels& a, const Labels& b) {
  const Contingency table(a, b);
  if (table.cells.size() == table.rows.size() && table.cells.size() == table.columns.size()) return 1;
  const auto items = static_cast<double>(a.size());
  const double both = entropy(table.rows, items) + entropy(table.columns, items);
  const double expected = expected_mutual_information(table, std::ssize(a));
  return (both - entropy(table.cells, items) - expected) / (both / 2 - expected);
}

std::vector<double> best_overlaps(const Labels& a, const Labels& b) {
  const Contingency table(a, b);
  std::vector<double> best(group_count(a));
  for (const auto& [labels, shared] : table.cells) {
    const Index either = table.rows.at(labels.first) + table.columns.at(labels.second) - shared;
    best[labels.first] = std::max(best[labels.first], static_cast<double>(shared) / either);
  }
  return best;
}

std::optional<Purity::Means> Purity::of_type(std::int32_t type) const {
  Cluster pooled;
  double sum = 0;
  Index count = 0;
  for (const Cluster& cluster : clusters) {
    if (cluster.type != type || cluster.size == 0) continue;
    pooled.size += cluster.size;
    pooled.of_type += cluster.of_type;
    sum += cluster.purity();
    ++count;
  }
  if (count == 0) return std::nullopt;
  return Means{sum / count, pooled.purity()};
}

Purity purity(const Labels& clusters, const Labels& types) {
  if (clusters.empty()) return {};
  const Contingency table(clusters, types);
  Purity result{std::vector<Purity::Cluster>(table.rows.rbegin()->first + 1)};
  for (const auto& [labels, count] : table.cells) {
    Purity::Cluster& cluster = result.clusters[labels.first];
    cluster.size += count;
    if (count > cluster.of_type) cluster = {cluster.size, labels.second, count};
  }
  for (const Purity::Cluster& cluster : result.clusters) result.overall += cluster.of_type;
  for (const auto& [type, count] : table.columns) result.floor = std::max<double>(result.floor, count);
  result.overall /= std::ssize(clusters);
  result.floor /= std::ssize(clusters);
  return result;
}

}  // namespace mechgraph
