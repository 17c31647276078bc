#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/edge_graph/circuit.hpp"

// After each step a price rises by up to 3% if too many of its edges are shared, and else falls. An edge pays at most
// 0.05 of the loss. Under OASR's fixed penalty instead, the push on each edge weakens as the union of the avoided
// circuits grows, unless `discogp.overlap-edges` fixes the number to divide by.

namespace mechgraph {

/// A limit on a circuit's IoU with each of some earlier circuits. One edge may always be shared.
struct OverlapBudget {
  std::vector<Circuit> earlier;
  double max_iou = 1;
  /// In place of that limit: the share of each earlier circuit's edges, which may be none of them.
  std::optional<double> max_share;

  /// The edges that a circuit of this size may share with `other`.
  Index allowance(const Circuit& other, Index size) const;
  bool holds(const Circuit& circuit) const;
  /// The circuit's largest IoU with any earlier circuit; 0 if there is none.
  double largest_iou(const Circuit& circuit) const;
  /// The first `count` of the ranked edges, passing over those that a circuit of `size` edges may not share.
  std::vector<Index> first_within(std::span<const Index> ranked, Index count, Index size) const;
};

/// A price on the edges of each earlier circuit, which rises while a search shares too many of them, and falls while it
/// shares fewer. An edge costs the sum of its circuits' prices, so the push does not weaken along a chain. The edges
/// that all earlier circuits have get one more price, which aims at keeping half of them.
class OverlapPrices {
 public:
  /// `first_price` gives an earlier circuit's starting price from its size.
  OverlapPrices(OverlapBudget budget, const std::function<double(Index)>& first_price);

  /// Adjusts the prices after a step. As `progress` goes from 0 to 1, the aim falls from whole circuits to the budget.
  void steer(const Circuit& current, double progress);
  /// Adds what each edge costs to its entry of `prices`.
  void add_to(std::span<double> prices) const;
  std::span<float> state() { return prices_; }

 private:
  OverlapBudget budget_;
  /// The edges of each earlier circuit, and then, if there are several, of their intersection.
  std::vector<std::vector<Index>> sets_;
  std::vector<float> prices_;
};

}  // namespace mechgraph
