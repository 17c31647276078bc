#include "similarity/ward.hpp"

#include <algorithm>
#include <limits>

namespace mechgraph {

std::vector<WardMerge> ward_merges(Eigen::MatrixXd products, std::vector<double> weights) {
  constexpr double never = std::numeric_limits<double>::infinity();
  const Index count = products.rows();
  const Eigen::VectorXd squares = products.diagonal();
  // The cost of merging each two clusters. A cluster has the row and the column of its first item.
  Eigen::MatrixXd costs = std::move(products);
  for (Index a = 0; a < count; ++a) {
    costs(a, a) = never;
    for (Index b = 0; b < a; ++b)
      costs(a, b) = costs(b, a) = (squares[a] + squares[b] - 2 * costs(b, a)) / (1 / weights[a] + 1 / weights[b]);
  }
  // Each cluster of the chain is the nearest to the one before it. Two that are each other's nearest can merge at once.
  std::vector<Index> chain;
  std::vector<WardMerge> merges;
  while (std::ssize(merges) + 1 < count) {
    if (chain.empty()) chain.push_back(0);
    Index nearest = 0;
    const double cost = costs.col(chain.back()).minCoeff(&nearest);
    if (chain.size() < 2 || cost < costs(chain.end()[-2], chain.back())) {
      chain.push_back(nearest);
      continue;
    }
    const auto [a, b] = std::ranges::minmax({chain.end()[-2], chain.back()});
    chain.resize(chain.size() - 2);
    merges.push_back({a, b, cost});
    for (Index other = 0; other < count; ++other) {
      const double own = weights[other];
      costs(other, a) = costs(a, other) =
          ((own + weights[a]) * costs(other, a) + (own + weights[b]) * costs(other, b) - own * cost) /
          (own + weights[a] + weights[b]);
      costs(other, b) = costs(b, other) = never;
    }
    weights[a] += weights[b];
  }
  std::ranges::stable_sort(merges, {}, &WardMerge::cost);
  return merges;
}

}  // namespace mechgraph
