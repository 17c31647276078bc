#include "features/profiles/heaviest_items.hpp"

#include <algorithm>

namespace mechgraph {

void HeaviestItems::propose(std::int32_t item, double weight, Index capacity) {
  if (count(item, weight)) return;
  if (std::ssize(items_) == capacity) halve();
  items_.push_back(item);
  weights_.push_back(weight);
}

void HeaviestItems::halve() {
  std::vector<double> ranked = weights_;
  const auto median = ranked.begin() + std::ssize(ranked) / 2;
  std::ranges::nth_element(ranked, median);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    if (weights_[i] <= *median) continue;
    items_[kept] = items_[i];
    weights_[kept++] = weights_[i] - *median;
  }
  items_.resize(kept);
  weights_.resize(kept);
}

void HeaviestItems::end_proposals() {
  std::ranges::fill(weights_, 0);
}

bool HeaviestItems::count(std::int32_t item, double weight) {
  const std::size_t place = items_.find(item);
  if (place == std::wstring::npos) return false;
  weights_[place] += weight;
  return true;
}

std::vector<Share> HeaviestItems::shares(double total) const {
  std::vector<Share> all;
  all.reserve(items_.size());
  for (std::size_t i = 0; i < items_.size(); ++i) all.push_back({items_[i], static_cast<float>(weights_[i] / total)});
  std::ranges::sort(all, {}, [](const Share& share) { return std::pair(-share.share, share.item); });
  return all;
}

}  // namespace mechgraph
